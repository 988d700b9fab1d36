#include "models/trifusion/parted_graph.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/flow_relation/flow_relation.h"
#include "kernels/segment/segments.h"

namespace weir {
namespace {

/// `places` among the rows, stably sorted by their flows' host.
std::vector<Index> sorted_by(const std::vector<std::int32_t>& hosts, std::span<const Index> rows,
                             const std::vector<Index>& places) {
  const Index count = std::ssize(places);
  std::vector<Index> keys(count);
  std::ranges::transform(places, keys.begin(), [&](Index place) { return hosts[rows[place]]; });
  std::vector<Index> offsets(std::ranges::max(keys) + 2);
  std::vector<Index> order(count);
  run(Stream(), kernels::GroupByKey{.keys = {keys.data(), count},
                                    .offsets = {offsets.data(), std::ssize(offsets)},
                                    .order = {order.data(), count}});
  for (Index& item : order) item = places[item];
  return order;
}

/// Takes some columns of one more member into its group's summary. Sums are kept in double.
void take_in(std::span<const float> values, double* summary, Index width, Reduce reduce) {
  if (reduce != Reduce::kMax) {
    for (const float value : values) *summary++ += value;
    return;
  }
  for (const double value : values) {
    summary[width] = std::max(summary[width], std::min(*summary, value));
    *summary = std::max(*summary, value);
    ++summary;
  }
}

}  // namespace

PartedGraph::PartedGraph(Stream stream, const EncodedFlows& flows, std::span<const Index> rows,
                         Index part_size)
    : stream_(stream), part_size_(part_size) {
  require(!rows.empty() && rows.size() < INT32_MAX, "a graph takes from 1 to ", INT32_MAX - 1, " flows, not ",
          rows.size());
  order_.resize(rows.size());
  std::iota(order_.begin(), order_.end(), 0);
  order_ = sorted_by(flows.destinations, rows, order_);
  order_ = sorted_by(flows.sources, rows, order_);

  BySide<std::vector<std::int32_t>> groups;
  for (std::vector<std::int32_t>& side : groups) side.resize(rows.size());
  auto& [sources, destinations, pairs] = groups;
  for (std::size_t i = 0; i < order_.size(); ++i) {
    sources[i] = flows.sources[rows[order_[i]]];
    destinations[i] = flows.destinations[rows[order_[i]]];
    if (i > 0)
      pairs[i] =
          pairs[i - 1] + (sources[i] == sources[i - 1] && destinations[i] == destinations[i - 1] ? 0 : 1);
  }
  std::vector<Index> degrees(rows.size(), -1);
  for (int side = 0; side < 3; ++side) add_side(sides_[side], groups[side], degrees, side < 2 ? 1 : -1);
  inverse_degrees_.resize(rows.size());
  std::ranges::transform(degrees, inverse_degrees_.begin(),
                         [](Index degree) { return 1 / static_cast<float>(std::max<Index>(degree, 1)); });
}

void PartedGraph::add_side(Side& side, const std::vector<std::int32_t>& groups, std::vector<Index>& degrees,
                           int sign) const {
  struct Group {
    std::int32_t size = 0;
    std::int32_t last = 0;  // position
    std::int32_t key = kNone;
  };
  std::vector<Group> known(std::ranges::max(groups) + 1);
  for (std::int32_t i = 0; i < std::ssize(groups); ++i) known[groups[i]] = {known[groups[i]].size + 1, i};

  side.keys.resize(groups.size());
  side.own_groups.resize(parts());
  for (Index part = 0; part < parts(); ++part) {
    const Index end = std::min((part + 1) * part_size_, std::ssize(groups));
    for (Index i = part * part_size_; i < end; ++i) {
      Group& group = known[groups[i]];
      if (group.key == kNone && group.size == 1) group.key = kernels::Side::kAlone;
      if (group.key == kNone) {
        group.key = static_cast<std::int32_t>(group.last < end ? side.own_groups[part]++
                                                               : kernels::Side::table_key(side.table_rows++));
      }
      side.keys[i] = group.key;
      degrees[i] += sign * group.size;
    }
  }
}

void PartedGraph::visit_parts(Index first, Index count, const std::function<void(const Part&)>& visit) const {
  parallel_for(count, stream_.is_cpu() ? 1 : count, [&](Index begin, Index end) {
    for (Index number = first + begin; number < first + end; ++number) {
      const std::span<const Index> rest = std::span(order_).subspan(number * part_size_);
      visit({number, rest.first(std::min(part_size_, std::ssize(rest)))});
    }
  });
}

// A wave of parts is computed at once. Then each thread adds its own columns of them to the tables, in the
// order of the flows, so no result depends on the threads.
PartedGraph::Tables PartedGraph::summarize(const std::function<Tensor(const Part&)>& input,
                                           Reduce reduce) const {
  if (parts() == 1) return {};
  const Index copies = reduce == Reduce::kMax ? 2 : 1;
  const Index wave_size = stream_.is_cpu() ? 8 * thread_count() : 1;
  BySide<std::vector<double>> totals;
  Index width = 0;
  for (Index first = 0; first < parts(); first += wave_size) {
    std::vector<Tensor> wave(std::min(wave_size, parts() - first));
    visit_parts(first, std::ssize(wave),
                [&](const Part& part) { wave[part.number - first] = input(part).to(Stream()); });
    width = wave.front().columns();
    for (int side = 0; side < 3; ++side)
      totals[side].resize(sides_[side].table_rows * copies * width, copies == 2 ? -INFINITY : 0);

    parallel_for(width, round_up(ceil_div(width, thread_count()), 16), [&](Index begin, Index end) {
      Index position = first * part_size_;
      for (const Tensor& part : wave) {
        const Matrix<const float> x = part.matrix();
        for (Index row = 0; row < x.rows; ++row, ++position) {
          for (int side = 0; side < 3; ++side) {
            const Index table_row = kernels::Side::table_key(sides_[side].keys[position]);
            if (table_row < 0) continue;
            take_in({x.row(row) + begin, x.row(row) + end}, &totals[side][table_row * copies * width + begin],
                    width, reduce);
          }
        }
      }
    });
  }
  Tables tables;
  for (int side = 0; side < 3; ++side) {
    const std::vector<double> total = std::move(totals[side]);
    const Tensor rounded = Tensor::empty(Stream(), {sides_[side].table_rows, copies * width});
    std::ranges::copy(total, rounded.span().data);
    tables[side] = rounded.to(stream_);
  }
  return tables;
}

Tensor PartedGraph::aggregate(const Part& part, const Tensor& x, const Tables& tables, Reduce reduce) const {
  const auto own = [&](const auto& all) {
    return std::span(all).subspan(part.number * part_size_, part.places.size());
  };
  BySide<Groups> groups;
  for (int side = 0; side < 3; ++side) {
    const std::vector<Index> keys(own(sides_[side].keys).begin(), own(sides_[side].keys).end());
    groups[side] = Groups::by_key(Tensor::from(stream_, keys), sides_[side].own_groups[part.number]);
  }
  return aggregate_part(x, groups, tables, Tensor::from(stream_, {x.rows(), 1}, own(inverse_degrees_)),
                        reduce);
}

}  // namespace weir
