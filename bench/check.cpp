// Every row is held to Weir's results on the CPU in fp32, and those to the problem's plain form.

#include <algorithm>
#include <cmath>

#include "bench/problem.h"

namespace weir::bench {
namespace {

using Part = std::vector<std::vector<double>>;

double tolerance(Precision precision) { return precision == Precision::kBf16 ? 5e-2 : 5e-4; }

/// The distance may be a share of the expected values' norm.
template <class Values>
void require_close(const std::string& name, std::span<const float> actual, const Values& expected,
                   double share, std::string_view source) {
  require(actual.size() == expected.size(), name, " has ", actual.size(), " values, not ", expected.size());
  double distance = 0;
  double norm = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double value = expected[i];
    distance += (actual[i] - value) * (actual[i] - value);
    norm += value * value;
  }
  require(std::isfinite(distance), name, " is not finite");
  require(distance <= share * share * norm, name, " differs from ", source, " by ",
          100 * std::sqrt(distance / norm), "%");
}

std::span<const float> part_of(const Tensor& tensor, Index parts, Index part) {
  const Index size = tensor.count() / parts;
  return values_of(tensor).subspan(part * size, size);
}

std::vector<Index> checked_parts(const Problem& problem) {
  std::vector<Index> parts{problem.parts - 1, 0, problem.parts / 2};
  parts.resize(std::min(problem.checked_parts, problem.parts));
  return parts;
}

/// The same problem, with gradients coming into the checked parts alone.
Problem with_sparse_upstream(Problem problem) {
  for (Tensor& gradient : problem.upstream) {
    const Tensor whole = std::exchange(gradient, gradient.new_zeros(gradient.shape()));
    for (const Index part : checked_parts(problem)) {
      const std::span<const float> values = part_of(whole, problem.parts, part);
      std::ranges::copy(values, gradient.span().data + part * std::ssize(values));
    }
  }
  return problem;
}

/// The sum of one part's outputs, each times its upstream gradient.
double loss_of(const Problem& problem, Index part, const Part& outputs) {
  double loss = 0;
  for (std::size_t i = 0; i < problem.upstream.size(); ++i) {
    const std::span<const float> weights = part_of(problem.upstream[i], problem.parts, part);
    loss += test::sum_over(std::ssize(weights), [&](Index at) { return weights[at] * outputs[i][at]; });
  }
  return loss;
}

/// Moves each input a little way in a random direction. The loss must change as its gradient says.
void check_gradients(const Problem& problem, Arrays& inputs, double loss) {
  constexpr double kStep = 1e-7;
  const Tensors results = our_round(with_sparse_upstream(problem), {Stream()})()();
  for (auto& [name, input] : inputs) {
    const Tensor random = random_tensor("direction", input.shape);
    const std::span<const float> direction = values_of(random);
    const std::span<const float> gradient = values_of(results.at("grad_" + name));
    double slope = 0;
    double squares = 0;
    for (Index i = 0; i < std::ssize(gradient); ++i) {
      input[i] += kStep * direction[i];
      slope += double{gradient[i]} * direction[i];
      squares += double{gradient[i]} * gradient[i];
    }
    double moved = 0;
    for (const Index part : checked_parts(problem))
      moved += loss_of(problem, part, problem.plain(inputs, part));
    std::ranges::copy(values_of(problem.inputs.at(name)), input.values.begin());
    const double expected = (moved - loss) / kStep;
    require(std::isfinite(squares) && std::abs(slope - expected) <= 2e-3 * std::sqrt(squares) + 1e-6, "grad_",
            name, " gives a slope of ", slope, ", and the plain form ", expected);
  }
}

}  // namespace

void require_near(const Tensors& actual, const Tensors& expected, Precision precision) {
  require(actual.size() == expected.size(), "there are ", actual.size(), " results, not ", expected.size());
  for (const auto& [name, values] : expected)
    require_close(name, values_of(actual.at(name)), values_of(values), tolerance(precision),
                  "the CPU's fp32");
}

Tensors checked_results(const Problem& problem) {
  Tensors results = our_round(problem, {Stream()})()();
  Arrays inputs;
  for (const auto& [name, input] : problem.inputs) {
    test::Array& array = inputs[name] = test::Array(input.shape());
    std::ranges::copy(values_of(input), array.values.begin());
  }
  double loss = 0;
  for (const Index part : checked_parts(problem)) {
    const Part outputs = problem.plain(inputs, part);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const std::string name = join("out", i);
      require_close(name, part_of(results.at(name), problem.parts, part), outputs[i],
                    tolerance(Precision::kFp32), "the plain form");
    }
    loss += loss_of(problem, part, outputs);
  }
  if (!problem.upstream.empty()) check_gradients(problem, inputs, loss);
  return results;
}

}  // namespace weir::bench
