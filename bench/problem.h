#pragma once

#include <memory>
#include <optional>

#include "bench/edges.h"
#include "bench/suite.h"
#include "tests/harness/array.h"

namespace weir::bench {

using Tensors = std::map<std::string, Tensor>;
using Arrays = std::map<std::string, test::Array>;

/// An op with its inputs, all on the CPU. A round is its forward and, if it has `upstream`, its backward.
struct Problem {
  using Forward = std::function<std::vector<Tensor>(const Tensors& inputs)>;

  Tensors inputs;                ///< each gets a gradient
  std::vector<Tensor> upstream;  ///< the gradient of each output
  Tensors constants;             ///< what else a peer must know
  std::shared_ptr<const Edges> edges;
  Cost cost;
  bool replayable = true;  ///< whether a round keeps to the rules of a `StepGraph`

  /// Readies the op on a device. A parameter that it declares takes the input of its name.
  std::function<Forward(const Module&, Placement)> place;

  /// The op in plain float64 loops. Each output consists of `parts` equal runs, such as a graph's or a
  /// node's, and `plain` gives one run of each.
  std::function<std::vector<std::vector<double>>(const Arrays& inputs, Index part)> plain;
  Index parts = 1;
  Index checked_parts = 3;  ///< of the last, the first and the middle one
};

/// Fetches a round's results to the CPU, and zeroes them where they were: `out0`, `out1` and so on, and
/// `grad_NAME` for each input.
using Results = std::function<Tensors()>;

/// Gives the device one round, on inputs of its own.
using Round = std::function<Results()>;

/// One way to solve a problem. Each call of `prepare` makes another copy of the inputs.
struct Form {
  std::string name;
  std::function<Round()> prepare;
};

/// With Weir's ops.
Round our_round(const Problem& problem, Placement placement);

/// A peer in C++. Each file in `libraries/` adds one.
struct Library {
  std::string name;
  std::string prefix;  ///< of the works that it can do
  Device device;
  std::vector<Form> (*forms)(const Problem&, Placement);

  static std::vector<Library>& all();
  static bool add(const Library& library);
};

/// Checks each form against `expected`, and rotates copies of the fastest. A form that fails is passed over
/// and named in the job's note. It fails if all do.
Job fastest_job(const std::vector<Form>& forms, const Problem& problem, const Tensors& expected,
                Placement placement, const Options& options);

/// Weir's results on the CPU in fp32, once they have been checked against `plain`.
Tensors checked_results(const Problem& problem);

/// Fails unless each result is near the expected one of its name. NaN is near nothing.
void require_near(const Tensors& actual, const Tensors& expected, Precision precision);

/// Writes what `peers/time_families.py` reads: the problem, its first output and the gradient of `x`.
void write_problem(const std::filesystem::path& path, const Problem& problem, const Tensors& expected);

/// Of a tensor on the CPU.
inline std::span<const float> values_of(const Tensor& tensor) {
  return {tensor.span().data, static_cast<std::size_t>(tensor.count())};
}

/// Unlike `Tensor::to`, it never shares the memory.
inline Tensor copy_on(Stream stream, const Tensor& tensor) {
  return Tensor::from(stream, tensor.shape(), values_of(tensor));
}

/// What `Results` does for results that are tensors.
Tensors take(const Tensors& results);

}  // namespace weir::bench
