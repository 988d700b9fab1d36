// The cases of GAT and DiffPool, on every rung and card, and what a case cannot show.

#include <gmock/gmock.h>

#include "autograd/ops.h"
#include "engine/step_graph.h"
#include "kernels/ladder.h"
#include "tests/harness/cases.h"
#include "tests/harness/devices.h"
#include "tests/ops/reference.h"

namespace weir::test {
namespace {

/// A graph on the host, for the references.
struct Edges {
  Index nodes;
  std::vector<Index> sources;
  std::vector<Index> targets;
  std::vector<Index> node_counts;  ///< of each part, if it is a batch
  Index complete_size = 0;         ///< of each part, if they have every edge

  Index count() const { return std::ssize(sources); }
  Index parts() const { return std::ssize(node_counts); }
  Graph on(Stream stream) const {
    return complete_size > 0 ? Graph::complete(stream, parts(), complete_size)
                             : Graph::from_edges(stream, nodes, sources, targets);
  }
};

/// Graphs of `size` nodes, whose real nodes have the edges that `linked(target, source)` picks.
Edges batch_of(const std::vector<Index>& node_counts, Index size, bool (*linked)(Index, Index)) {
  Edges edges{.nodes = std::ssize(node_counts) * size, .node_counts = node_counts};
  for (Index target = 0; target < edges.nodes; ++target) {
    const Index real = target % size < node_counts[target / size] ? node_counts[target / size] : 0;
    for (Index source = target / size * size; source < target / size * size + real; ++source) {
      if (!linked(target % size, source % size)) continue;
      edges.sources.push_back(source);
      edges.targets.push_back(target);
    }
  }
  return edges;
}

Edges complete(Index count, Index size) {
  Edges edges = batch_of(std::vector(count, size), size, [](Index, Index) { return true; });
  edges.complete_size = size;
  return edges;
}

/// As large as the graphs of 32 flows get: 64 nodes, and 128 edges with the loops.
Edges windows() {
  return batch_of({64, 0, 33}, 64, [](Index i, Index j) { return i == j || (i + j < 33 && i * j == 0); });
}

Edges padded() {
  return batch_of({13, 0, 6}, 13, [](Index i, Index j) { return (3 * i + j) % 4 == 0; });
}

Edges random_edges() { return {23, random_indices(61, 0, 23, 1), random_indices(61, 0, 21, 2)}; }

/// Node 3 has most edges at either end, so its places span several whole chunks.
Edges hub() {
  Edges edges{40, random_indices(1200, 0, 200, 3), random_indices(1200, 0, 200, 4)};
  for (std::vector<Index>* ends : {&edges.sources, &edges.targets}) {
    for (Index& node : *ends) node = node < edges.nodes ? node : 3;
  }
  return edges;
}

/// Each lower rung, and the top one on each card.
std::vector<Route> routes(const std::vector<std::string>& lower, const std::string& top) {
  std::vector<Route> all;
  for (const char* card : {"t4", "rtx4090", "h100"}) all.push_back({.card = card, .paths = {top}});
  for (const std::string& rung : lower) all.push_back({.rung = rung, .paths = {rung}});
  return all;
}

struct GatSizes {
  Index heads;
  Index head_width;
  GatOptions options;
  bool edge_bias = true;
  bool large = false;

  Index out_width() const { return options.average ? head_width : heads * head_width; }
};

/// From the values, attention, bias and edge bias.
Array gat_reference(const Edges& edges, const GatSizes& sizes, const Arrays& in) {
  const Index width = sizes.head_width;
  const GatOptions& options = sizes.options;
  std::vector<std::vector<Index>> incoming(edges.nodes);
  for (Index edge = 0; edge < edges.count(); ++edge) incoming[edges.targets[edge]].push_back(edge);
  Array out =
      tabulate({edges.nodes, sizes.out_width()}, [&](Index i) { return in[2][i % sizes.out_width()]; });
  for (Index head = 0; head < sizes.heads; ++head) {
    const auto score = [&](Index node, Index side) {
      return sum_over(width, [&](Index c) { return in[1](head, side, c) * in[0](node, head * width + c); });
    };
    for (Index node = 0; node < edges.nodes; ++node) {
      const std::vector<Index>& own = incoming[node];
      const std::vector<double> weights = reference::softmax(std::ssize(own), [&](Index i) {
        const double pair = score(node, 0) + score(edges.sources[own[i]], 1);
        const double given = sizes.edge_bias ? in[3][own[i]] : 0;
        return std::max(pair, 0.2 * pair) + (options.bias_from_adjacency ? std::log(given + 1e-6) : given);
      });
      for (Index c = 0; c < width; ++c) {
        const double mixed = sum_over(std::ssize(own), [&](Index i) {
          return weights[i] * in[0](edges.sources[own[i]], head * width + c);
        });
        out(node, options.average ? c : head * width + c) += options.average ? mixed / sizes.heads : mixed;
      }
    }
  }
  for (double& x : out.values) x = options.elu && x < 0 ? std::expm1(x) : x;
  return out;
}

/// Once as it is, and once with its parts unknown, which is how the CPU comes to its other path.
void add_gat(std::string_view name, const Edges& edges, const GatSizes& sizes) {
  const float reach = 2 / std::sqrt(static_cast<float>(sizes.head_width));
  std::vector<Input> inputs{{.shape = {edges.nodes, sizes.heads * sizes.head_width}},
                            {{sizes.heads, 2, sizes.head_width}, -reach, reach},
                            {{sizes.out_width()}}};
  if (sizes.edge_bias) inputs.push_back({{edges.count()}, 0.1F, 2, true});
  std::vector<Route> ways = routes({"gat/weights_per_edge", "gat/online_softmax"},
                                   edges.nodes > 0 ? "gat/block_per_graph" : "gat/online_softmax");
  if (edges.count() == hub().count()) ways.front().paths = {"gat/online_softmax"};  // a T4 has no room
  for (const bool in_parts : {true, false}) {
    add_case({.name = named(join("gat_", name, in_parts ? "" : "_whole"), {sizes.heads, sizes.head_width}),
              .inputs = inputs,
              .op =
                  [=](const Tensors& in) {
                    Graph graph = edges.on(in[0].stream());
                    if (!in_parts) graph.parts = {};
                    return Tensors{
                        gat(in[0], in[1], in[2], graph, sizes.edge_bias ? in[3] : Tensor(), sizes.options)};
                  },
              .reference = [=](const Arrays& in) { return Arrays{gat_reference(edges, sizes, in)}; },
              .large = sizes.large,
              .routes = in_parts ? ways : std::vector<Route>{}});
  }
}

struct PoolSizes {
  Index nodes;
  Index width;
  Index clusters;
  DiffPoolOptions options;
  bool large = false;
};

Array product(const Array& a, const Array& b) {
  return tabulate({a.rows(), b.shape[1]}, [&](Index e) {
    return sum_over(b.rows(), [&](Index i) { return a(e / b.shape[1], i) * b(i, e % b.shape[1]); });
  });
}

Array transpose(const Array& a) {
  return tabulate({a.shape[1], a.rows()}, [&](Index e) { return a(e % a.rows(), e / a.rows()); });
}

/// With dense matrices, from x, the logits and the weights.
Arrays pool_reference(const Edges& edges, const PoolSizes& sizes, const Arrays& in) {
  const Index nodes = sizes.nodes;
  const Index clusters = sizes.clusters;
  Arrays out{Array({edges.parts(), clusters, sizes.width}), Array({edges.parts(), clusters, clusters}),
             Array({edges.parts()})};
  for (Index part = 0; part < edges.parts(); ++part) {
    const auto own = [&](const Array& all) {
      return tabulate({nodes, all.shape[2]}, [&](Index e) { return all[part * nodes * all.shape[2] + e]; });
    };
    Array a({nodes, nodes});
    for (Index edge = 0; edge < edges.count(); ++edge) {
      if (edges.targets[edge] / nodes == part)
        a(edges.targets[edge] % nodes, edges.sources[edge] % nodes) = in[2][edge];
    }
    const Array logits = sizes.options.propagate ? product(a, own(in[1])) : own(in[1]);
    Array s({nodes, clusters});
    for (Index node = 0; node < edges.node_counts[part]; ++node)
      std::ranges::copy(reference::softmax(clusters, [&](Index c) { return logits(node, c); }), &s(node, 0));

    std::ranges::copy(product(transpose(s), own(in[0])).values, &out[0](part, 0, 0));
    const Array pooled = product(transpose(s), product(a, s));
    const auto scale = [&](Index c) {
      const double degree = sum_over(clusters, [&](Index j) { return pooled(c, j); });
      return sizes.options.normalize ? 1 / std::sqrt(degree + 1e-6) : 1;
    };
    for (Index e = 0; e < clusters * clusters; ++e)
      out[1](part, e / clusters, e % clusters) = pooled[e] * scale(e / clusters) * scale(e % clusters);
    const Array links = product(s, transpose(s));
    out[2][part] = std::sqrt(sum_over(nodes * nodes, [&](Index e) { return std::pow(a[e] - links[e], 2); }));
  }
  return out;
}

/// The separate ops note the paths of other families too, so those are not listed.
std::vector<Route> pool_routes() {
  std::vector<Route> all = routes({"diffpool/block_per_graph"}, "diffpool/shared_memory");
  all.push_back({.rung = "diffpool/separate_ops"});
  return all;
}

void add_diff_pool(std::string_view name, const Edges& edges, const PoolSizes& sizes,
                   const std::vector<Route>& ways = pool_routes()) {
  add_case({.name = named(join("diff_pool_", name), {sizes.nodes, sizes.width, sizes.clusters}),
            .inputs = {{{edges.parts(), sizes.nodes, sizes.width}},
                       {{edges.parts(), sizes.nodes, sizes.clusters}, -2, 2},
                       {{edges.count()}, 0, 1}},
            .op =
                [=](const Tensors& in) {
                  const Stream stream = in[0].stream();
                  const Pooled pooled = diff_pool(
                      in[0], in[1], {edges.on(stream), in[2], Tensor::from(stream, edges.node_counts)},
                      sizes.options);
                  return Tensors{pooled.x, pooled.adjacency, pooled.link_loss};
                },
            .reference = [=](const Arrays& in) { return pool_reference(edges, sizes, in); },
            .large = sizes.large,
            .routes = ways});
}

const Cases kCases([] {
  add_gat("random", random_edges(), {19, 1});
  add_gat("random", random_edges(), {3, 5, {.average = true, .elu = true}});
  add_gat("padded", padded(), {3, 12, {.elu = true, .bias_from_adjacency = true}});
  add_gat("hub", hub(), {3, 3});
  add_gat("hub", hub(), {2, 32, {.average = true}});
  add_gat("edgeless", {3}, {2, 4});
  add_gat("empty", {0}, {2, 4});
  add_gat("shipped", windows(), {8, 8, {.elu = true}, false, true});
  add_gat("shipped", complete(2, 16), {4, 32, {.elu = true, .bias_from_adjacency = true}, true, true});
  add_gat("shipped", complete(2, 8),
          {2, 256, {.average = true, .elu = true, .bias_from_adjacency = true}, true, true});

  constexpr DiffPoolOptions kAsInTheLayer{.propagate = true, .normalize = true};
  add_diff_pool("dense", complete(3, 5), {5, 18, 2});
  add_diff_pool("padded", padded(), {13, 18, 5, kAsInTheLayer});
  add_diff_pool("padded", padded(), {13, 8, 20});
  add_diff_pool("padded", padded(), {13, 32, 32, kAsInTheLayer, true});
  add_diff_pool("empty", {0}, {4, 18, 2}, {});
  add_diff_pool("empty_complete", complete(0, 4), {4, 18, 2});
  add_diff_pool("shipped", windows(), {64, 64, 16, kAsInTheLayer, true});
  add_diff_pool("shipped", complete(2, 16), {16, 128, 8, kAsInTheLayer, true});
  add_diff_pool("too_wide_for_a_t4", windows(), {64, 192, 16, kAsInTheLayer, true},
                {{.card = "t4"}, {.card = "h100", .paths = {"diffpool/shared_memory"}}});
});

class GraphKernels : public DeviceTest {
 protected:
  Tensor random(const Shape& shape) const {
    return to_tensor(stream, tabulate(shape, [&](Index i) { return RandomKey(shape.count()).uniform(i); }));
  }
};
WEIR_ON_EACH_DEVICE(GraphKernels);

TEST_P(GraphKernels, AListOfEdgesShowsItsParts) {
  const auto parts_of = [&](const Edges& edges) {
    const kernels::GraphParts parts = edges.on(stream).parts;
    return std::pair<int, int>(parts.nodes, parts.edges);
  };
  EXPECT_EQ(parts_of(windows()), std::pair(64, 128));
  EXPECT_EQ(parts_of({16, {7}, {8}}), std::pair(16, 1));
  EXPECT_EQ(parts_of({16, {7, 15, 9}, {0, 8, 9}}), std::pair(8, 2));
}

TEST_P(GraphKernels, ExtremeLogitsAndMaskedEdgesGiveFiniteWeights) {
  Graph graph = Graph::complete(stream, 1, 3);
  const Tensor edge_bias =
      floats({3, 3}, {-INFINITY, 0, 0, 3e4F, -3e4F, 3e4F, -INFINITY, -INFINITY, -INFINITY});
  for (const kernels::GraphParts parts : {graph.parts, kernels::GraphParts{}}) {
    graph.parts = parts;
    EXPECT_TRUE(near(gat(floats({3, 1}, {1, 2, 4}), filled({1, 2, 1}, 0), filled({1}, 0), graph, edge_bias),
                     {3, 2.5, 0}));
  }
}

TEST_P(GraphKernels, AHubOfEqualRowsKeepsThemAndItsGradientsAddUp) {
  const Index edges = kSanitized ? 20'000 : 100'000;  // too many for one block
  const Graph star =
      Graph::from_edges(stream, 50, random_indices(edges, 0, 50), std::vector<Index>(edges, 7));
  Tensor values = filled({50, 4}, 0.7F);
  const Tensor grad = values.new_zeros(values.shape());
  Tape tape;
  tape.watch(values, grad);
  kernels::PathLog log;  // NOLINT(misc-const-correctness): kernels write to it
  const Tensor out = gat(values, random({1, 2, 4}), filled({4}, 0), star, random({edges}));
  EXPECT_TRUE(near(out.row_range(7, 1), {0.7, 0.7, 0.7, 0.7}, 2e-6));
  tape.backward(sum(out));
  EXPECT_TRUE(near(sum(grad, 0), {1, 1, 1, 1}, 1e-4));
  EXPECT_THAT(log.paths, ::testing::Contains("gat/online_softmax"));
}

TEST_P(GraphKernels, AReplayGivesTheSameBits) {
  const Edges edges = padded();
  const GraphBatch batch{edges.on(stream), random({edges.count()}), indices(edges.node_counts)};
  Graph whole = batch.graph;
  whole.parts = {};
  Tensor x = random({edges.nodes, 8});
  const Tensor attention = random({2, 2, 4});
  const Tensor bias = random({8});
  const Tensor grad = x.new_zeros(x.shape());
  StepGraph step(stream, [&] {
    grad.set_zero();
    Tape tape;
    tape.watch(x, grad);
    const Tensor hosts = gat(gat(x, attention, bias, whole), attention, bias, batch.graph).view({3, 13, 8});
    const Pooled pooled = diff_pool(hosts, hosts, batch);  // so both of its gradients go to one tensor
    tape.backward(sum(pooled.x * pooled.x) + sum(pooled.link_loss));
  });
  step.run();
  const std::vector<float> first = grad.to_vector();
  EXPECT_THAT(first, ::testing::Contains(::testing::Gt(0)));
  for (int run = 0; run < 2; ++run) {
    step.run();
    EXPECT_EQ(grad.to_vector(), first);
  }
}

TEST_P(GraphKernels, DiffPoolTakesSeparateOpsForWhatMayNotFit) {
  const auto paths = [&](const Graph& graph, Index count, Index width) {
    kernels::PathLog log;  // NOLINT(misc-const-correctness): kernels write to it
    const Index nodes = graph.nodes() / count;
    diff_pool(random({count, nodes, width}), random({count, nodes, 2}), {graph, random({graph.edges()})});
    return log.paths;
  };
  EXPECT_THAT(paths(Graph::complete(stream, 2, 8), 1, 4), ::testing::ElementsAre("diffpool/shared_memory"));
  EXPECT_THAT(paths(Graph::complete(stream, 1, 8), 2, 4), ::testing::Contains("diffpool/separate_ops"));
  EXPECT_THAT(paths(Graph::complete(stream, 1, 8), 1, 10'000), ::testing::Contains("diffpool/separate_ops"));
}

TEST_P(GraphKernels, WrongShapesAreNamed) {
  const Graph graph = Graph::complete(stream, 2, 3);
  EXPECT_TRUE(fails_with([&] { gat(random({5, 4}), random({2, 2, 2}), random({4}), graph); }, "6 nodes"));
  EXPECT_TRUE(fails_with([&] { gat(random({6, 4}), random({2, 2, 2}), random({2}), graph); }, "bias [1, 2]"));
  EXPECT_TRUE(fails_with([&] { diff_pool(random({2, 3, 4}), random({2, 2, 2}), {graph, random({18})}); },
                         "[2, 2, 2]"));
}

}  // namespace
}  // namespace weir::test
