#include "autograd/ops/gat.h"

#include "autograd/tape.h"

namespace weir {

Tensor gat(const Tensor& values, const Tensor& attention, const Tensor& bias, const Graph& graph,
           const Tensor& edge_bias, const GatOptions& options) {
  require(attention.rank() == 3 && attention.size(1) == 2, "GAT's attention is [heads, 2, head width], not ",
          attention.shape());
  const std::vector<Tensor> inputs{values, attention, bias, edge_bias};
  Tensor out = values.new_empty({values.rows(), options.average ? attention.columns() : values.columns()});
  kernels::Gat forward{.values = values.matrix(),
                       .attention = attention.matrix(),
                       .bias = bias.matrix(),
                       .edge_bias = edge_bias.span(),
                       .graph = graph.view(),
                       .options = options,
                       .out = out.matrix()};
  const Tensor saved = is_recorded(inputs) ? values.new_empty({forward.saved_size()}) : Tensor();
  forward.saved = saved.span();
  run(stream_of(values, attention, bias, edge_bias, graph.incoming.offsets), forward);
  record(inputs, {&out}, [forward, inputs, graph, out, saved](Backward& pass) {
    const auto [grad_values, write] =
        pass.wants(0) ? pass.destination(0)
                      : Backward::Destination{out.new_empty(inputs[0].shape()), kernels::Write::kAssign};
    run(pass.stream(),
        kernels::GatBackward{forward, pass.output().matrix(), grad_values.matrix(), write,
                             pass.input(1).span(), pass.input(2).span(), pass.input(3).span()});
  });
  return out;
}

}  // namespace weir
