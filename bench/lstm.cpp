// The LSTM's recurrence alone, forward and backward, on each rung of its ladder.

#include "kernels/lstm/lstm.h"

#include "bench/suite.h"
#include "engine/step_graph.h"

namespace weir::bench {
namespace {

void add_recurrence(std::string_view name, const std::string& rung, Index items, Index steps, Index hidden) {
  add_rung(join("lstm/", name, "/", items, "x", steps, "x", hidden), rung, Precision::kBf16, "flops",
           [=](Placement place) {
             const Tensor weight = random_tensor(place.stream, {2, 4 * hidden, hidden}, 0.05F);
             const Tensor gates = random_tensor(place.stream, {items, steps, 8 * hidden});
             const Tensor grad_out = random_tensor(place.stream, {items, steps, 2 * hidden});
             const Tensor out = grad_out.new_empty(grad_out.shape());
             const Tensor cells = out.new_empty(out.shape());
             const Tensor previous = out.new_empty(out.shape());
             // Each round takes the last one's gradient for its gates, which changes the values but not the
             // work.
             const auto round = std::make_shared<StepGraph>(place.stream, [=] {
               const kernels::BiLstm forward{.gates = gates.matrices(),
                                             .weight = weight.matrices(),
                                             .precision = place.precision,
                                             .out = out.matrices(),
                                             .cells = cells.matrices(),
                                             .previous = previous.matrices()};
               run(place.stream, forward);
               run(place.stream, kernels::BiLstmBackward{forward, grad_out.matrices()});
             });
             return Job{[round] { round->run(); }, gates,
                        4.0 * static_cast<double>(items * (steps - 1) * 8 * hidden * hidden)};
           });
}

}  // namespace

void add_lstm_ladder() {
  for (const Index batch : {16, 256}) {
    add_recurrence("product_then_gates", "lstm/product_then_gates", batch, 32, 256);
    add_recurrence("gates_in_epilogue", "lstm/gates_in_epilogue", batch, 32, 256);
    add_recurrence("persistent", "", batch, 32, 256);
  }
}

}  // namespace weir::bench
