#include "models/hgat_lstm/host_encoder.h"

namespace weir {

HostEncoder::HostEncoder(const Module& module, Index flow_width, Index window, const Options& options)
    : layout_{.window = window, .graph = true}, host_width_(options.widths[0]), width_(options.widths[2]) {
  if (options.kind == Kind::kNothing) return;
  if (options.kind == Kind::kHierarchy) {
    layout_ = hierarchy_.emplace(module, flow_width, window, options).layout();
    host_width_ = hierarchy_->host_width();
    return;
  }
  input_.emplace(module / "input", 2 * flow_width + 2, options.widths[0]);
  Index in = options.widths[0];
  for (int i = 0; i < 3; ++i) {
    if (options.kind == Kind::kGat) {
      const GatConv layer(module / join("gat", i + 1),
                          {in, options.widths[i], options.heads[i], /*average=*/i == 2, /*elu=*/true});
      layers_.emplace_back(
          [layer](const Tensor& x, const GraphBatch& batch) { return layer(x, batch.graph); });
      in = layer.width();
    } else {
      const Linear layer(module / join("gcn", i + 1), in, options.widths[i]);
      layers_.emplace_back([layer](const Tensor& x, const GraphBatch& batch) {
        return elu(layer(aggregate(x, batch.graph, batch.weights)));
      });
      in = options.widths[i];
    }
    if (i == 0) host_width_ = in;
  }
}

Hierarchy::Output HostEncoder::operator()(const Tensor& flows, const FlowBatch& batch) const {
  if (hierarchy_) return (*hierarchy_)(flows, batch);
  const WindowGraphs& graphs = *batch.graphs;
  const Index windows = flows.size(0);
  const Tensor no_cluster = flows.new_zeros({windows, 1, width_});
  const Tensor no_loss = flows.new_zeros({windows});
  if (!input_) return {flows.new_zeros({graphs.degrees.rows(), host_width_}), no_cluster, no_loss};

  const Tensor hosts = layers_[0]((*input_)(host_features(flows, graphs)), graphs.batch);
  const Tensor nodes =
      layers_[2](layers_[1](hosts, graphs.batch), graphs.batch).view({windows, 2 * layout_.window, width_});
  // A query of zeros weighs a window's real nodes alike.
  return {hosts, attention(no_cluster, nodes, nodes, 1, graphs.batch.node_counts), no_loss};
}

}  // namespace weir
