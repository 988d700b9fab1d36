// The cases of the ops on segments and graphs.

#include "autograd/ops.h"
#include "tests/harness/cases.h"
#include "tests/ops/reference.h"

namespace weir::test {
namespace {

/// A graph on the host, for the references.
struct EdgeList {
  std::string name;
  Index nodes;
  std::vector<Index> sources;
  std::vector<Index> targets;

  Index edges() const { return std::ssize(sources); }
  Graph on(Stream stream) const { return Graph::from_edges(stream, nodes, sources, targets); }
};

/// Which items have this key.
std::vector<Index> items_with(const std::vector<Index>& keys, Index key) {
  std::vector<Index> items;
  for (Index i = 0; i < std::ssize(keys); ++i) {
    if (keys[i] == key) items.push_back(i);
  }
  return items;
}

/// Most keys are 1 or 3, so those segments span several whole blocks. Segment 4 is empty.
std::vector<Index> skewed_keys(Index count, Index seed) {
  std::vector<Index> keys = random_indices(count, 0, 60, seed);
  for (Index& key : keys) key = key < 4 ? key : 1 + 2 * (key % 2);
  return keys;
}

std::vector<EdgeList> graphs() {
  return {{"random", 23, random_indices(61, 0, 23, 1), random_indices(61, 0, 21, 2)},
          {"skewed", 5, skewed_keys(900, 3), skewed_keys(900, 4)},
          {"edgeless", 3},
          {"empty", 0}};
}

constexpr Index kWidth = 18;

/// For each key, a reduction over the rows of its items.
Array reduce_by_key(const Array& x, const std::vector<Index>& keys, Index count, reference::Way way,
                    const auto& row_of) {
  Array out({count, kWidth});
  for (Index key = 0; key < count; ++key) {
    const std::vector<Index> items = items_with(keys, key);
    for (Index c = 0; c < kWidth; ++c)
      out(key, c) =
          reference::reduce(way, std::ssize(items), [&](Index i) { return x(row_of(items[i]), c); });
  }
  return out;
}

void add_reductions(std::string_view name, Reduce reduce, reference::Way way) {
  for (const EdgeList& list : graphs()) {
    add_case({join("aggregate_", name, "_", list.name),
              {{{list.nodes, kWidth}}},
              [=](const Tensors& in) { return Tensors{aggregate(in[0], list.on(in[0].stream()), reduce)}; },
              [=](const Arrays& in) {
                return Arrays{reduce_by_key(in[0], list.targets, list.nodes, way,
                                            [&](Index edge) { return list.sources[edge]; })};
              }});

    std::vector<Index> keys = list.targets;
    if (!keys.empty()) keys[1] = kNone;
    add_case({join("segment_", name, "_", list.name),
              {{{list.edges(), kWidth}}},
              [=](const Tensors& in) {
                return Tensors{segment_reduce(
                    in[0], Groups::by_key(Tensor::from(in[0].stream(), keys), list.nodes), reduce)};
              },
              [=](const Arrays& in) {
                return Arrays{reduce_by_key(in[0], keys, list.nodes, way, std::identity())};
              }});
  }
}

void add_gather(const EdgeList& list) {
  std::vector<Index> indices = list.sources;
  indices.push_back(kNone);
  add_case({join("gather_", list.name),
            {{{list.nodes, kWidth}}},
            [=](const Tensors& in) { return Tensors{gather(in[0], Tensor::from(in[0].stream(), indices))}; },
            [=](const Arrays& in) {
              return Arrays{tabulate({std::ssize(indices), kWidth}, [&](Index i) {
                return indices[i / kWidth] == kNone ? 0 : in[0](indices[i / kWidth], i % kWidth);
              })};
            }});
}

void add_weighted(const EdgeList& list, Index heads) {
  add_case({join("aggregate_", heads, "_heads_", list.name),
            {{{list.nodes, kWidth}}, {{list.edges(), heads}}},
            [=](const Tensors& in) { return Tensors{aggregate(in[0], list.on(in[0].stream()), in[1])}; },
            [=](const Arrays& in) {
              Array out({list.nodes, kWidth});
              for (Index edge = 0; edge < list.edges(); ++edge) {
                for (Index c = 0; c < kWidth; ++c)
                  out(list.targets[edge], c) +=
                      in[1](edge, c / (kWidth / heads)) * in[0](list.sources[edge], c);
              }
              return Arrays{out};
            }});
}

void add_gat(const EdgeList& list, Index heads, const std::function<Graph(Stream)>& graph,
             const Shape& bias) {
  add_case(
      {join("gat_softmax_", heads, "_heads_", list.name),
       {{{list.nodes, heads}, -2, 2}, {{list.nodes, heads}, -2, 2}, {.shape = bias, .contiguous = true}},
       [=](const Tensors& in) { return Tensors{gat_softmax(in[0], in[1], graph(in[0].stream()), in[2])}; },
       [=](const Arrays& in) {
         Array out({list.edges(), heads});
         for (Index node = 0; node < list.nodes; ++node) {
           const std::vector<Index> edges = items_with(list.targets, node);
           for (Index head = 0; head < heads; ++head) {
             const std::vector<double> weights = reference::softmax(std::ssize(edges), [&](Index i) {
               const double pair = in[0](node, head) + in[1](list.sources[edges[i]], head);
               return std::max(pair, 0.2 * pair) + in[2][edges[i]];
             });
             for (std::size_t i = 0; i < edges.size(); ++i) out(edges[i], head) = weights[i];
           }
         }
         return Arrays{out};
       }});
}

/// Graphs of `size` nodes, whose real nodes have the edges that `linked(target, source)` picks.
EdgeList batch_of(std::string name, const std::vector<Index>& node_counts, Index size,
                  bool (*linked)(Index, Index)) {
  EdgeList list{std::move(name), std::ssize(node_counts) * size};
  for (Index target = 0; target < list.nodes; ++target) {
    const Index real = target % size < node_counts[target / size] ? node_counts[target / size] : 0;
    for (Index source = target / size * size; source < target / size * size + real; ++source) {
      if (!linked(target, source)) continue;
      list.sources.push_back(source);
      list.targets.push_back(target);
    }
  }
  return list;
}

void add_diff_pool(const EdgeList& list, const std::vector<Index>& node_counts, Index size, Index clusters) {
  const Index count = std::ssize(node_counts);
  const auto reference = [=](const Arrays& in) {
    Array s({count, size, clusters});
    Array a({count, size, size});
    for (Index node = 0; node < list.nodes; ++node) {
      if (node % size >= node_counts[node / size]) continue;
      std::ranges::copy(reference::softmax(clusters, [&](Index c) { return in[1](node, c); }), &s(node, 0));
    }
    for (Index edge = 0; edge < list.edges(); ++edge)
      a(list.targets[edge], list.sources[edge] % size) = in[2][edge];
    const auto over_pairs = [&](const auto& term) {
      return sum_over(size * size, [&](Index p) { return term(p / size, p % size); });
    };
    const Array x = tabulate({count, clusters, kWidth}, [&](Index e) {
      const Index g = e / kWidth / clusters;
      return sum_over(size,
                      [&](Index i) { return s(g, i, e / kWidth % clusters) * in[0](g, i, e % kWidth); });
    });
    const Array adjacency = tabulate({count, clusters, clusters}, [&](Index e) {
      const Index g = e / clusters / clusters;
      return over_pairs([&](Index i, Index j) {
        return s(g, i, e / clusters % clusters) * a(g, i, j) * s(g, j, e % clusters);
      });
    });
    const Array link = tabulate({count}, [&](Index g) {
      return std::sqrt(over_pairs([&](Index i, Index j) {
        return std::pow(a(g, i, j) - sum_over(clusters, [&](Index c) { return s(g, i, c) * s(g, j, c); }), 2);
      }));
    });
    return Arrays{x, adjacency, link};
  };
  add_case({join("diff_pool_", list.name),
            {{{count, size, kWidth}}, {{count, size, clusters}, -2, 2}, {{list.edges()}, 0, 1}},
            [=](const Tensors& in) {
              const Stream stream = in[0].stream();
              const Pooled pooled =
                  diff_pool(in[0], in[1], {list.on(stream), in[2], Tensor::from(stream, node_counts)});
              return Tensors{pooled.x, pooled.adjacency, pooled.link_loss};
            },
            reference});
}

const Cases kCases([] {
  add_reductions("sum", Reduce::kSum, reference::Way::kSum);
  add_reductions("mean", Reduce::kMean, reference::Way::kMean);
  add_reductions("max", Reduce::kMax, reference::Way::kMax);
  for (const EdgeList& list : graphs()) {
    add_gather(list);
    add_weighted(list, 1);
    add_weighted(list, 3);
    add_gat(list, list.name == "random" ? 19 : 2, [=](Stream stream) { return list.on(stream); },
            {list.edges()});
  }

  const EdgeList dense = batch_of("dense", {5, 5, 5}, 5, [](Index, Index) { return true; });
  add_gat(dense, 4, [](Stream stream) { return Graph::complete(stream, 3, 5); }, {3, 5, 5});
  add_diff_pool(dense, {5, 5, 5}, 5, 2);
  add_diff_pool(batch_of("padded", {13, 0, 6}, 13, [](Index i, Index j) { return (3 * i + j) % 4 == 0; }),
                {13, 0, 6}, 13, 5);
  add_diff_pool({"empty", 0}, {}, 4, 2);
});

}  // namespace
}  // namespace weir::test
