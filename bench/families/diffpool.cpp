// DiffPool's softmax, products and link loss, forward and backward.

#include "autograd/ops/diffpool.h"

#include <cmath>

#include "autograd/ops/elementwise.h"
#include "bench/problem.h"
#include "tests/ops/reference.h"

namespace weir::bench {
namespace {

std::vector<std::vector<double>> plain_graph(const Edges& edges, const std::vector<double>& weights,
                                             const Arrays& in, Index graph) {
  using test::sum_over;
  const test::Array& x = in.at("x");
  const test::Array& logits = in.at("logits");
  const Index nodes = edges.real;
  const Index first = graph * x.shape[1];
  const Index width = x.shape[2];
  const Index clusters = logits.shape[2];
  test::Array a({nodes, nodes});
  for (Index edge = edges.offsets[first]; edge < edges.offsets[first + nodes]; ++edge)
    a(edges.targets[edge] - first, edges.sources[edge] - first) = weights[edge];
  std::vector<std::vector<double>> s(nodes);
  for (Index node = 0; node < nodes; ++node)
    s[node] = test::reference::softmax(clusters, [&](Index k) { return logits(graph, node, k); });

  const test::Array pooled = test::tabulate({clusters, width}, [&](Index at) {
    return sum_over(nodes, [&](Index i) { return s[i][at / width] * x(graph, i, at % width); });
  });
  const test::Array adjacency = test::tabulate({clusters, clusters}, [&](Index at) {
    return sum_over(nodes * nodes, [&](Index pair) {
      return s[pair / nodes][at / clusters] * a[pair] * s[pair % nodes][at % clusters];
    });
  });
  const double squares = sum_over(nodes * nodes, [&](Index pair) {
    return std::pow(
        a[pair] - sum_over(clusters, [&](Index k) { return s[pair / nodes][k] * s[pair % nodes][k]; }), 2);
  });
  return {pooled.values, adjacency.values, {std::sqrt(squares)}};
}

/// As in HGAT-LSTM, the weights of a window are constant, and those of a complete graph get a gradient.
Problem pooling(const Work& work, bool complete) {
  const auto [graphs, size, width, clusters] = work.unpack<4>();
  const auto edges =
      std::make_shared<const Edges>(complete ? Edges::complete(graphs, size) : Edges::windows(graphs, size));
  const Index room = edges->nodes() / graphs;
  const Index nodes = edges->real_nodes();
  const Tensor weights = random_tensor("weights", {edges->count()}, 0.1F) + 0.2F;
  Problem problem{
      .inputs = {{"x", random_tensor("x", {graphs, room, width})},
                 {"logits", random_tensor("logits", {graphs, room, clusters}, 2)}},
      .upstream = {random_tensor("pooled", {graphs, clusters, width}),
                   random_tensor("adjacency", {graphs, clusters, clusters}), random_tensor("link", {graphs})},
      .edges = edges,
      .cost = {6 * clusters * (nodes * (width + 2 * clusters) + edges->count()),
               8 * ((nodes + graphs * clusters) * (width + clusters) + edges->count())},
      .parts = graphs};
  (complete ? problem.inputs : problem.constants)["weights"] = weights;
  problem.place = [=](const Module&, Placement placement) {
    const Stream stream = placement.stream;
    const Tensor counts = complete ? Tensor() : Tensor::from(stream, std::vector(edges->graphs, edges->real));
    return [=, batch = GraphBatch{edges->graph(stream), copy_on(stream, weights), counts}](
               const Tensors& in) mutable {
      if (complete) batch.weights = in.at("weights");
      const Pooled pooled = diff_pool(in.at("x"), in.at("logits"), batch);
      return std::vector{pooled.x, pooled.adjacency, pooled.link_loss};
    };
  };
  problem.plain = [=](const Arrays& in, Index graph) {
    const std::span<const float> fixed = values_of(weights);
    return plain_graph(*edges,
                       complete ? in.at("weights").values : std::vector<double>(fixed.begin(), fixed.end()),
                       in, graph);
  };
  return problem;
}

}  // namespace

std::vector<Kind> diffpool_kinds() {
  return {{.prefix = "diffpool/windows/",
           .sizes = "WINDOWSxFLOWSxWIDTHxCLUSTERS",
           .usual = {{16, 32, 64, 16}, {256, 32, 64, 16}},
           .tiny = {3, 8, 8, 4},
           .has_products = false,
           .problem = [](const Work& work) { return pooling(work, false); }},
          {.prefix = "diffpool/complete/",
           .sizes = "GRAPHSxNODESxWIDTHxCLUSTERS",
           .usual = {{16, 16, 128, 8}, {256, 16, 128, 8}},
           .tiny = {3, 4, 8, 2},
           .has_products = false,
           .problem = [](const Work& work) { return pooling(work, true); }}};
}

}  // namespace weir::bench
