#include "models/features/flow_keys.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "kernels/flow_relation/flow_relation.h"
#include "kernels/segment/segments.h"

namespace weir {

FlowKeys::FlowKeys(Index capacity)
    : table_(std::bit_ceil<std::uint64_t>(2 * capacity)), renumbered_(capacity) {
  for (std::vector<Index>& side : keys) side.resize(capacity, kNone);
}

void FlowKeys::fill(const EncodedFlows& flows, std::span<const Sample> samples) {
  require(samples.size() <= keys[0].size(), "there is room for the keys of ", keys[0].size(), " flows, not ",
          samples.size());
  const auto number = [&](int side, const auto& value_of) {
    std::ranges::fill(table_, Slot{});
    std::ranges::fill(keys[side], kNone);
    counts[side] = 0;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const std::uint64_t value = value_of(i);
      std::uint64_t place = value * 0x9e3779b97f4a7c15ULL >> 32U;
      while (table_[place &= table_.size() - 1].key != kNone && table_[place].value != value) ++place;
      if (table_[place].key == kNone) table_[place] = {value, counts[side]++};
      keys[side][i] = table_[place].key;
    }
  };
  number(0, [&](std::size_t i) { return flows.sources[samples[i].row]; });
  number(1, [&](std::size_t i) { return flows.destinations[samples[i].row]; });
  number(2, [&](std::size_t i) { return keys[0][i] * counts[1] + keys[1][i]; });
}

void FlowKeys::mark_lone_flows() {
  for (int side = 0; side < 3; ++side) {
    const std::span<Index> real(keys[side].begin(), std::ranges::find(keys[side], kNone));
    const std::span<Index> groups = std::span(renumbered_).first(std::exchange(counts[side], 0));
    std::ranges::fill(groups, 0);
    for (const Index key : real) ++groups[key];
    for (Index& size : groups) size = size == 1 ? kernels::Side::kAlone : counts[side]++;
    for (Index& key : real) key = groups[key];
  }
}

NeighbourSampler::NeighbourSampler(const EncodedFlows& flows, std::span<const Sample> samples, RandomKey key)
    : key_(key) {
  const Index count = std::ssize(samples);
  FlowKeys numbered(count);
  numbered.fill(flows, samples);
  for (const int side : {0, 1}) {
    Lists& lists = sides_[side];
    lists = {std::move(numbered.keys[side]), std::vector<Index>(numbered.counts[side] + 1),
             std::vector<Index>(count)};
    run(Stream(), kernels::GroupByKey{.keys = {lists.keys.data(), count},
                                      .offsets = {lists.offsets.data(), std::ssize(lists.offsets)},
                                      .order = {lists.members.data(), count}});
  }
}

Index NeighbourSampler::draw(Index flow, std::span<Index> drawn) const {
  const std::span<const Index> first = sides_[0].of(flow);
  const std::span<const Index> second = sides_[1].of(flow);
  std::ranges::fill(drawn, flow);
  if (first.size() == 1 && second.size() == 1) return 0;

  // Flows that share both endpoints are in both lists, and count only in the first. A quarter of the tries
  // succeed at the least.
  const RandomKey key = key_.fork(flow);
  Index tries = 0;
  for (Index& neighbour : drawn) {
    while (neighbour == flow) {
      const Index place = key.below(std::ssize(first) + std::ssize(second), tries++) - std::ssize(second);
      const Index other = place >= 0 ? first[place] : second[place + std::ssize(second)];
      if (place >= 0 || sides_[0].keys[other] != sides_[0].keys[flow]) neighbour = other;
    }
  }
  return std::ssize(drawn);
}

}  // namespace weir
