// One bidirectional layer, forward and backward, with the products of its input and of its weights'
// gradients.

#include "autograd/ops/lstm.h"

#include <cmath>

#include "bench/problem.h"
#include "tests/ops/reference.h"

namespace weir::bench {
namespace {

std::vector<std::vector<double>> plain_item(const Arrays& in, Index item) {
  using test::reference::sigmoid;
  const test::Array& x = in.at("x");
  const test::Array& input = in.at("weight_ih");
  const test::Array& recurrent = in.at("weight_hh");
  const test::Array& bias = in.at("bias");
  const Index steps = x.shape[1];
  const Index width = x.shape[2];
  const Index hidden = recurrent.shape[1];
  std::vector<double> out(steps * 2 * hidden);
  for (const Index direction : {0, 1}) {
    std::vector<double> h(hidden);
    std::vector<double> c(hidden);
    for (Index turn = 0; turn < steps; ++turn) {
      const Index step = direction == 0 ? turn : steps - 1 - turn;
      const double* now = &x.values[(item * steps + step) * width];
      const test::Array gates = test::tabulate({4, hidden}, [&](Index gate) {
        const Index row = direction * 4 * hidden + gate;
        return bias[row] + test::sum_over(width, [&](Index i) { return input[row * width + i] * now[i]; }) +
               test::sum_over(hidden, [&](Index i) { return recurrent[row * hidden + i] * h[i]; });
      });
      for (Index unit = 0; unit < hidden; ++unit) {
        c[unit] = sigmoid(gates(1, unit)) * c[unit] + sigmoid(gates(0, unit)) * std::tanh(gates(2, unit));
        h[unit] = sigmoid(gates(3, unit)) * std::tanh(c[unit]);
        out[(2 * step + direction) * hidden + unit] = h[unit];
      }
    }
  }
  return {out};
}

Problem layer(const Work& work) {
  const auto [items, steps, in, hidden] = work.unpack<4>();
  const float scale = 1 / std::sqrt(static_cast<float>(hidden));
  const Tensors inputs{{"x", random_tensor("x", {items, steps, in})},
                       {"weight_ih", random_tensor("input", {8 * hidden, in}, scale)},
                       {"weight_hh", random_tensor("recurrent", {8 * hidden, hidden}, scale)},
                       {"bias", random_tensor("bias", {8 * hidden}, scale)}};
  const auto place = [inputs](const Module& module, Placement) {
    const auto declare = [&](const char* name) {
      return &module.parameter(name, inputs.at(name).shape(), constant(0));
    };
    return [input = declare("weight_ih"), recurrent = declare("weight_hh"),
            bias = declare("bias")](const Tensors& given) {
      return std::vector{bilstm(given.at("x"), {*input, *recurrent, *bias})};
    };
  };
  // The first step has no recurrent product.
  return {.inputs = inputs,
          .upstream = {random_tensor("upstream", {items, steps, 2 * hidden})},
          .cost = {6 * items * 8 * hidden * (steps * in + (steps - 1) * hidden),
                   8 * (items * steps * (in + 2 * hidden) + 8 * hidden * (in + hidden))},
          .place = place,
          .plain = plain_item,
          .parts = items,
          .checked_parts = 2};
}

}  // namespace

std::vector<Kind> lstm_kinds() {
  return {{.prefix = "lstm/layer/",
           .sizes = "ITEMSxSTEPSxINxHIDDEN",
           .usual = {{16, 32, 512, 256}, {256, 32, 512, 256}},
           .tiny = {3, 3, 8, 32},
           .problem = layer}};
}

}  // namespace weir::bench
