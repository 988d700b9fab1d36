// Batches as a device builds them: windows, their graphs, and the keys of shared endpoints.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "kernels/flow_relation/flow_relation.h"
#include "models/features/flow_keys.h"
#include "models/flow_batch.h"
#include "tests/harness/devices.h"
#include "tests/models/random_flows.h"

namespace weir::test {
namespace {

using testing::ElementsAre;

Rows values(const Tensor& indices) { return indices.to_vector<Index>(); }

Rows first(const Tensor& indices, std::size_t count) {
  Rows all = values(indices);
  all.resize(count);
  return all;
}

class Batches : public DeviceTest {};
WEIR_ON_EACH_DEVICE(Batches);

TEST_P(Batches, PadAndLabelWindows) {
  const EncodedFlows flows = encode_all(random_table({4, 4, 4}));
  FlowBatch batch(stream, {.window = 3}, 4, 3);
  batch.load(flows, samples_of(range(0, 12)));
  batch.load(flows, samples_of(Rows{8, 4, 9, 0, 4, 1, 2}));
  EXPECT_THAT(values(batch.labels), ElementsAre(2, 1, 2, 0, 1, 0, 0, kNone, kNone, kNone, kNone, kNone));
  EXPECT_THAT(first(batch.attack_labels, 8), ElementsAre(1, 1, 1, 0, 1, 0, 0, kNone));
  EXPECT_THAT(values(batch.lengths), ElementsAre(3, 3, 1, 0));
  EXPECT_THAT(batch.window_weights.to_vector(), ElementsAre(1 / 3.0F, 1 / 3.0F, 1 / 3.0F, 0));
  EXPECT_THAT(values(batch.window_labels), ElementsAre(2, 1, 0, kNone));
  EXPECT_TRUE(std::ranges::equal(batch.positions.row_range(6, 1).to_vector(), flows.row(2)));
  EXPECT_EQ(batch.positions.row_range(7, 5).to_vector(), std::vector<float>(15));
  EXPECT_THROW(batch.load(flows, samples_of(Rows(13))), Error);
}

TEST_P(Batches, MixOnlyTheNumbersOfASyntheticFlow) {
  EncodedFlows flows = encode_all(random_table({2}));
  flows.positions = {0, 1, 2, 1, 0, 0};
  FlowBatch batch(stream, {.window = 1}, 1, 3);
  batch.load(flows, std::vector<Sample>{{.row = 0, .neighbour = 1, .mix = 0.25}});
  EXPECT_THAT(batch.positions.to_vector(), ElementsAre(0.25, 0.75, 2));
}

TEST_P(Batches, AreTheSameWhetherTheFlowsAreKeptOrStreamed) {
  const EncodedFlows flows = encode_all(random_table({30, 30}));
  std::vector<Sample> samples(45);
  for (Index i = 0; i < 45; ++i) samples[i] = {7 * i % 60, i % 3 == 0 ? i : kNone, 0.5F};
  FlowBatch single(Stream(), {.window = 2}, 2, 3);
  for (const Index room : {0, 1200, 1 << 20}) {
    FlowBatch batch(stream, {.window = 2}, 2, 3);
    batch.feed.keep(flows, room);
    batch.feed.start(flows, samples);
    Index taken = 0;
    for (Index count = 0; (count = batch.feed.next()) > 0; taken += count) {
      batch.take();
      single.load(flows, std::span(samples).subspan(taken, count));
      EXPECT_EQ(batch.positions.to_vector(), single.positions.to_vector());
      EXPECT_EQ(batch.volumes.to_vector(), single.volumes.to_vector());
      for (const auto field :
           {&FlowBatch::labels, &FlowBatch::sources, &FlowBatch::destinations, &FlowBatch::protocols})
        EXPECT_EQ(values(batch.*field), values(single.*field));
    }
    EXPECT_EQ(taken, 45);
  }
}

using Pair = std::pair<Index, Index>;

void expect_grouping(const Groups& groups, const Tensor& degrees, const Rows& keys) {
  Rows offsets{0};
  Rows members;
  std::vector<double> logs;
  for (Index node = 0; node < groups.rows.count(); ++node) {
    for (Index flow = 0; flow < std::ssize(keys); ++flow) {
      if (keys[flow] == node) members.push_back(flow);
    }
    logs.push_back(std::log1p(std::ssize(members) - offsets.back()));
    offsets.push_back(std::ssize(members));
  }
  EXPECT_EQ(values(groups.keys), keys);
  EXPECT_EQ(values(groups.rows.offsets), offsets);
  EXPECT_EQ(first(groups.rows.members, members.size()), members);
  EXPECT_TRUE(near(degrees.to_vector(), logs, 1e-6));
}

void expect_adjacency(const GraphBatch& batch, const std::map<Pair, double>& matrix) {
  std::map<Index, double> totals;
  for (const auto& [pair, weight] : matrix) totals[pair.first] += weight;
  Rows offsets(batch.graph.nodes() + 1);
  Rows neighbours;
  Rows mirrors;
  std::vector<double> weights;
  for (const auto& [pair, weight] : matrix) {
    neighbours.push_back(pair.second);
    weights.push_back(weight / std::sqrt(totals[pair.first] * totals[pair.second]));
    mirrors.push_back(std::distance(matrix.begin(), matrix.find({pair.second, pair.first})));
    std::fill(offsets.begin() + pair.first + 1, offsets.end(), std::ssize(weights));
  }
  EXPECT_EQ(values(batch.graph.incoming.offsets), offsets);
  EXPECT_EQ(first(batch.graph.incoming.members, matrix.size()), neighbours);
  EXPECT_EQ(first(batch.graph.outgoing.edges, matrix.size()), mirrors);
  EXPECT_TRUE(near(batch.weights.column_range(0, std::ssize(matrix)).to_vector(), weights, 1e-6));
}

/// By the definition, through maps.
void expect_graphs(const FlowBatch& batch, const EncodedFlows& flows, const Rows& rows) {
  const Index window = batch.positions.size(1);
  Rows counts(batch.positions.size(0));
  Rows sources(batch.capacity(), kNone);
  Rows destinations = sources;
  std::map<Pair, Index> nodes;
  std::map<Pair, Rows> flows_between;
  for (Index flow = 0; flow < std::ssize(rows); ++flow) {
    const auto node_of = [&, own = flow / window](Index host) {
      if (!nodes.contains({own, host})) nodes[{own, host}] = own * 2 * window + counts[own]++;
      return nodes[{own, host}];
    };
    sources[flow] = node_of(flows.sources[rows[flow]]);
    destinations[flow] = node_of(flows.destinations[rows[flow]]);
    flows_between[{sources[flow], destinations[flow]}].push_back(rows[flow]);
  }
  std::map<Pair, double> matrix;
  for (const auto& [host, node] : nodes) matrix[{node, node}] = 1;
  for (const auto& [pair, own] : flows_between) {
    double volume = 0;
    std::set<Index> protocols;
    for (const Index row : own) {
      volume += flows.bytes[row] + flows.durations[row];
      protocols.insert(flows.protocols[row]);
    }
    matrix[pair] += 1 + volume / own.size() / 10 + std::log(protocols.size());
    matrix[{pair.second, pair.first}] = matrix[pair];
  }

  const WindowGraphs& graphs = batch.graphs.value();
  EXPECT_EQ(values(graphs.batch.node_counts), counts);
  expect_grouping(graphs.sources, graphs.degrees.column_range(0, 1), sources);
  expect_grouping(graphs.destinations, graphs.degrees.column_range(1, 1), destinations);
  expect_adjacency(graphs.batch, matrix);
}

TEST_P(Batches, HoldTheGraphOfEachWindowWhenRefilled) {
  for (const Index hosts : {1, 4, 40, 2'000'000'000}) {
    const EncodedFlows flows = encode_all(random_table({900}, hosts));
    for (const Index window : {1, 5, 32, 150}) {
      FlowBatch batch(stream, {.window = window, .graph = true}, 3, 3);
      for (const Index count : {3 * window, window + 1, Index{0}, 2 * window}) {
        SCOPED_TRACE(join(hosts, " hosts, window ", window, ", ", count, " flows"));
        const Rows rows = range(count, 2 * count);
        batch.load(flows, samples_of(rows));
        expect_graphs(batch, flows, rows);
      }
    }
  }
}

TEST_P(Batches, NumberSharedEndpointsByFirstAppearance) {
  for (const Index hosts : {1, 30, 2000, 2'000'000'000}) {
    const io::FlowTable table = random_table({2500}, hosts);
    Rows sources(table.sources.begin(), table.sources.end());
    Rows destinations(table.destinations.begin(), table.destinations.end());
    sources.resize(2600, kNone);
    destinations.resize(2600, kNone);
    const BySide<Groups> sides =
        group_by_endpoints(Tensor::from(stream, sources), Tensor::from(stream, destinations));
    for (const int side : {0, 1, 2}) {
      const auto value = [&](Index flow) {
        return Pair{side == 1 ? 0 : sources[flow], side == 0 ? 0 : destinations[flow]};
      };
      std::map<Pair, Index> sizes;
      std::map<Pair, Index> numbers;
      for (Index flow = 0; flow < table.rows; ++flow) ++sizes[value(flow)];
      Rows keys(2600, kNone);
      for (Index flow = 0; flow < table.rows; ++flow) {
        keys[flow] = sizes[value(flow)] == 1 ? kernels::Side::kAlone
                                             : numbers.emplace(value(flow), numbers.size()).first->second;
      }
      EXPECT_EQ(values(sides[side].keys), keys) << hosts << " hosts, side " << side;
    }
  }
}

TEST_P(Batches, DrawNeighboursEvenly) {
  const NeighbourSampler sampler(Tensor::from(stream, Rows{0, 0, 0, 1, 2, kNone}),
                                 Tensor::from(stream, Rows{5, 5, 6, 5, 7, kNone}), 3000, RandomKey(1));
  EXPECT_THAT(values(sampler.draw().counts), ElementsAre(3000, 3000, 3000, 3000, 0, 0));
  const auto drawn_for = [&](Index flow) {
    return values(sampler.draw(Tensor::from(stream, Rows{flow})).flows);
  };
  const Rows drawn = drawn_for(0);
  EXPECT_EQ(drawn, first(sampler.draw().flows, 3000));
  EXPECT_EQ(std::set(drawn.begin(), drawn.end()), (std::set<Index>{1, 2, 3}));
  for (const Index neighbour : {1, 2, 3}) EXPECT_NEAR(std::ranges::count(drawn, neighbour), 1000, 100);
  EXPECT_THAT(drawn_for(3), testing::Each(testing::AnyOf(0, 1)));
  EXPECT_EQ(drawn_for(4), Rows(3000, 4));
  EXPECT_EQ(drawn_for(5), Rows(3000, kNone));
}

}  // namespace
}  // namespace weir::test
