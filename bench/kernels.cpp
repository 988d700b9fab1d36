// The kernels that HGAT-LSTM spends its time in, at its shapes.

#include "autograd/ops.h"
#include "bench/suite.h"
#include "engine/step_graph.h"

namespace weir::bench {
namespace {

/// `compute` is replayed as a graph on a GPU, as it would be within a step.
Job replayed(const Tensor& result, double amount, const std::function<void()>& compute) {
  return {[step = std::make_shared<StepGraph>(result.stream(), compute)] { step->run(); }, result, amount};
}

/// Packing both operands is part of the time, as it is in training.
void add_product(std::string_view role, Index m, Index k, Index n, bool transpose_a, bool transpose_b) {
  add(join("matmul/", role, "/", m, "x", k, "x", n), "flops", [=](Placement place) {
    const Tensor a = random_tensor(place.stream, transpose_a ? Shape{k, m} : Shape{m, k});
    const Tensor b = random_tensor(place.stream, transpose_b ? Shape{n, k} : Shape{k, n});
    const Tensor out = a.new_empty({m, n});
    return replayed(out, 2.0 * static_cast<double>(m * k * n), [=] {
      run(place.stream, kernels::Matmul{.a = {a.matrices(), transpose_a},
                                        .b = {b.matrices(), transpose_b},
                                        .out = out.matrices(),
                                        .precision = place.precision});
    });
  });
}

/// Forward and backward.
void add_bilstm(Index items, Index steps, Index in, Index hidden) {
  add(join("bilstm/", items, "x", steps, "x", in, "x", hidden), "flops", [=](Placement place) {
    std::vector<Tensor> values;
    std::vector<Tensor> gradients;
    for (const Shape& shape :
         {Shape{items, steps, in}, Shape{8 * hidden, in}, Shape{8 * hidden, hidden}, Shape{8 * hidden}}) {
      values.push_back(random_tensor(place.stream, shape, 0.05F));
      gradients.push_back(values.back().new_zeros(shape));
    }
    return replayed(
        gradients[0], 6.0 * static_cast<double>(items * steps * 8 * hidden * (in + hidden)), [=]() mutable {
          Tape tape;
          for (std::size_t i = 0; i < values.size(); ++i) tape.watch(values[i], gradients[i]);
          tape.backward(sum(
              bilstm(values[0], {{values[1], place.precision}, {values[2], place.precision}, values[3]})));
        });
  });
}

}  // namespace

void add_kernels() {
  for (const Index batch : {16, 256}) {
    const Index flows = 32 * batch;
    add_product("forward", flows, 512, 2048, false, true);
    add_product("input_gradient", flows, 2048, 512, false, false);
    add_product("weight_gradient", 2048, flows, 512, true, false);
    add_bilstm(batch, 32, 512, 256);
  }
}

}  // namespace weir::bench
