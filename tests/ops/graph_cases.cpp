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

const Cases kCases([] {
  add_reductions("sum", Reduce::kSum, reference::Way::kSum);
  add_reductions("mean", Reduce::kMean, reference::Way::kMean);
  add_reductions("max", Reduce::kMax, reference::Way::kMax);
  for (const EdgeList& list : graphs()) {
    add_gather(list);
    add_weighted(list, 1);
    add_weighted(list, 3);
  }
});

}  // namespace
}  // namespace weir::test
