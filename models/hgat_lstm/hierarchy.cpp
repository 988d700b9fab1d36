#include "models/hgat_lstm/hierarchy.h"

#include <algorithm>

namespace weir {
namespace {

/// A pooled adjacency has no zeros, so a mask would ignore it. Its logarithm joins the scores instead.
GatConv::Options on_clusters(GatConv::Options options) {
  options.elu = options.bias_from_adjacency = true;
  return options;
}

Tensor attend(const GatConv& gat, const Pooled& pooled, const Graph& complete) {
  return gat(pooled.x, complete, pooled.adjacency).view(pooled.x.shape().with(-1, gat.width()));
}

}  // namespace

std::vector<Tensor> host_features(const Tensor& flows, const WindowGraphs& graphs) {
  return {segment_reduce(flows, graphs.sources, Reduce::kMean),
          segment_reduce(flows, graphs.destinations, Reduce::kMean), graphs.degrees};
}

Hierarchy::Hierarchy(const Module& module, Index flow_width, Index window, const Options& options)
    : layout_{.window = window,
              .graph = true,
              .cluster_counts = {std::max<Index>(window / 2, 1), std::max<Index>(window / 4, 1)}},
      input_(module / "input", 2 * flow_width + 2, options.widths[0]),
      gat1_(module / "gat1",
            {.in = options.widths[0], .out = options.widths[0], .heads = options.heads[0], .elu = true}),
      pool1_(module / "pool1", gat1_.width(), layout_.cluster_counts[0]),
      gat2_(module / "gat2", on_clusters({gat1_.width(), options.widths[1], options.heads[1]})),
      pool2_(module / "pool2", gat2_.width(), layout_.cluster_counts[1]),
      gat3_(module / "gat3", on_clusters({gat2_.width(), options.widths[2], options.heads[2], true})) {}

Hierarchy::Output Hierarchy::operator()(const Tensor& flows, const FlowBatch& batch) const {
  const WindowGraphs& graphs = *batch.graphs;
  const Tensor hosts = gat1_(input_(host_features(flows, graphs)), graphs.batch.graph);

  const Pooled first = pool1_(hosts.view({flows.size(0), 2 * layout_.window, host_width()}), graphs.batch);
  const Graph& middle = batch.cluster_graphs[0];
  const Pooled second =
      pool2_(attend(gat2_, first, middle), {middle, first.adjacency.view({middle.edges()})});
  return {hosts, attend(gat3_, second, batch.cluster_graphs[1]), first.link_loss + second.link_loss};
}

}  // namespace weir
