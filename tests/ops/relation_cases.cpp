// The cases of TriFusion's ops, each against the plain form that it avoids.

#include "autograd/ops.h"
#include "tests/harness/cases.h"
#include "tests/harness/devices.h"
#include "tests/ops/reference.h"

namespace weir::test {
namespace {

/// Flows between a few hosts. Every seventh is silent if `silences`.
struct Flows {
  std::string name;
  Index hosts;
  std::vector<Index> sources;
  std::vector<Index> destinations;
  bool silences = false;

  Index count() const { return std::ssize(sources); }
  bool sends(Index flow) const { return !silences || flow % 7 != 2; }

  std::vector<Index> neighbours(Index flow) const {
    std::vector<Index> found;
    for (Index other = 0; other < count() && sources[flow] != kNone; ++other) {
      if (other != flow && sends(other) &&
          (sources[other] == sources[flow] || destinations[other] == destinations[flow]))
        found.push_back(other);
    }
    return found;
  }

  FlowRelation on(Stream stream) const {
    std::vector<Index> pairs;
    std::vector<float> senders;
    for (Index flow = 0; flow < count(); ++flow) {
      pairs.push_back(sources[flow] * hosts + destinations[flow]);
      senders.push_back(sends(flow) ? 1 : 0);
    }
    const auto groups = [&](const std::vector<Index>& keys, Index size) {
      return Groups::by_key(Tensor::from(stream, keys), size);
    };
    return FlowRelation({groups(sources, hosts), groups(destinations, hosts), groups(pairs, hosts * hosts)},
                        silences ? Tensor::from(stream, {count(), 1}, senders) : Tensor());
  }

  Graph listed(Stream stream) const {
    std::vector<Index> from;
    std::vector<Index> to;
    for (Index flow = 0; flow < count(); ++flow) {
      for (const Index other : neighbours(flow)) from.push_back(other);
      to.resize(from.size(), flow);
    }
    return Graph::from_edges(stream, count(), from, to);
  }
};

std::vector<Flows> flow_sets() {
  const auto random = [](std::string name, Index count, Index hosts, bool silences) {
    Flows flows{std::move(name), hosts, random_indices(count, 0, hosts, 1),
                random_indices(count, 0, hosts, 2), silences};
    flows.sources.back() = flows.destinations.back() = kNone;  // padding
    return flows;
  };
  return {random("sparse", 31, 24, false),
          random("silenced", 31, 24, true),
          random("crowded", 290, 2, true),
          {"empty", 0}};
}

void add_relation(std::string_view name, Reduce reduce, reference::Way way) {
  for (const Flows& flows : flow_sets()) {
    const Index width = flows.count() < 100 ? 19 : 2;
    add_case({join("relation_", name, "_", flows.name),
              {{{flows.count(), width}}},
              [=](const Tensors& in) { return Tensors{aggregate(in[0], flows.on(in[0].stream()), reduce)}; },
              [=](const Arrays& in) {
                Array out(in[0].shape);
                for (Index flow = 0; flow < flows.count(); ++flow) {
                  const std::vector<Index> others = flows.neighbours(flow);
                  for (Index c = 0; c < width; ++c)
                    out(flow, c) = reference::reduce(way, std::ssize(others),
                                                     [&](Index i) { return in[0](others[i], c); });
                }
                return Arrays{out};
              }});
  }
}

/// The reference compares each row with the text of every row. The last class is absent.
void add_info_nce(Index rows, Index classes) {
  const std::vector<Index> labels = random_indices(rows, kNone, classes - 1);
  add_case(
      {named("info_nce", {rows, classes}),
       {{{rows, classes}, -14, 14}},
       [=](const Tensors& in) { return Tensors{info_nce(in[0], Tensor::from(in[0].stream(), labels))}; },
       [=](const Arrays& in) {
         const auto over_labelled = [&](const auto& term) {
           return sum_over(rows, [&](Index row) { return labels[row] == kNone ? 0.0 : term(row); });
         };
         const double total = over_labelled([&](Index row) {
           return std::log(over_labelled([&](Index other) { return std::exp(in[0](row, labels[other])); })) -
                  in[0](row, labels[row]);
         });
         return Arrays{tabulate(
             {}, [&](Index) { return total / std::max(over_labelled([](Index) { return 1.0; }), 1.0); })};
       }});
}

void add_l2_normalize(const Shape& shape) {
  add_case({named("l2_normalize", shape),
            {{shape}},
            [](const Tensors& in) { return Tensors{l2_normalize(in[0])}; },
            [=](const Arrays& in) {
              return Arrays{tabulate(shape, [&](Index i) {
                return in[0][i] / std::sqrt(sum_over(shape[-1], [&](Index c) {
                         return std::pow(in[0](i / shape[-1], c), 2);
                       }));
              })};
            }});
}

const Cases kCases([] {
  add_relation("sum", Reduce::kSum, reference::Way::kSum);
  add_relation("mean", Reduce::kMean, reference::Way::kMean);
  add_relation("max", Reduce::kMax, reference::Way::kMax);
  add_info_nce(53, 6);
  add_info_nce(0, 3);
  for (const Shape& shape : {Shape{5, 37}, Shape{3}, Shape{0, 4}}) add_l2_normalize(shape);
});

using Relation = DeviceTest;
WEIR_ON_EACH_DEVICE(Relation);

// Finite differences cannot check ties, and repeated flows are full of them.
TEST_P(Relation, TiedMaximaShareTheGradientAsOnListedEdges) {
  for (const Flows& flows : flow_sets()) {
    const auto whole_numbers = [&](Index seed) {
      const std::vector<Index> values = random_indices(flows.count() * 5, -2, 2, seed);
      return floats({flows.count(), 5}, {values.begin(), values.end()});
    };
    const auto results = [&](const auto& graph) {
      Tensor x = whole_numbers(1);
      const Tensor gradient = x.new_zeros(x.shape());
      Tape tape;
      tape.watch(x, gradient);
      const Tensor out = aggregate(x, graph, Reduce::kMax);
      tape.backward(sum(out * whole_numbers(2)));
      return concat({out, gradient});
    };
    const std::vector<float> expected = results(flows.listed(stream)).to_vector();
    EXPECT_TRUE(near(results(flows.on(stream)), {expected.begin(), expected.end()}, 1e-5)) << flows.name;
  }
}

TEST_P(Relation, TheBuiltCodeSharesANumberBetweenItsKnots) {
  const CodeLayout layout(stream, std::vector<Index>{0, 3, 4, 7}, 2);
  EXPECT_TRUE(near(build_code(floats({2, 3}, {1.25F, 0.5F, 2, 3, 0, 0}), layout),
                   {0.75, 0.25, 0, 0.5, 0, 0, 1, 0, 0, 1, 0, 1, 0, 0}));
  const CodeLayout min_max(stream, std::vector<Index>{0, 1, 2, 4}, 2);
  EXPECT_TRUE(
      near(build_code(floats({2, 3}, {0.25F, 7, 1, -1, 0.5F, 0}), min_max), {0.25, 1, 0, 1, 0, 0.5, 1, 0}));
}

}  // namespace
}  // namespace weir::test
