#include "models/trifusion/parted_graph.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/segment/segment.h"

namespace weir {
namespace {

/// A stable counting sort of `order` by each one's host.
std::vector<Index> sorted_by(const std::vector<Index>& order, Index hosts, const auto& host_of) {
  std::vector<Index> next(hosts);
  for (const Index place : order) ++next[host_of(place)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), Index{0});
  std::vector<Index> sorted(order.size());
  for (const Index place : order) sorted[next[host_of(place)]++] = place;
  return sorted;
}

/// Adds one part's summary of a group to that of the parts before it. Sums are kept in double.
void merge(std::span<double> total, const float* part, Reduce reduce) {
  if (reduce != Reduce::kMax) {
    std::transform(total.begin(), total.end(), part, total.begin(), std::plus());
    return;
  }
  const std::size_t width = total.size() / 2;
  for (std::size_t i = 0; i < width; ++i) {
    total[width + i] =
        std::max({total[width + i], double{part[width + i]}, std::min(total[i], double{part[i]})});
    total[i] = std::max(total[i], double{part[i]});
  }
}

}  // namespace

PartedGraph::PartedGraph(Stream stream, const EncodedFlows& flows, std::span<const Index> rows,
                         Index part_size)
    : stream_(stream),
      flows_(flows),
      rows_(rows),
      part_size_(part_size),
      order_(rows.size()),
      keys_(std::min(part_size, std::ssize(rows))) {
  const auto source = [&](Index place) { return flows.sources[rows[place]]; };
  const auto destination = [&](Index place) { return flows.destinations[rows[place]]; };
  std::iota(order_.begin(), order_.end(), 0);
  Index hosts = 0;
  for (const Index place : order_)
    hosts = std::max<Index>(hosts, std::max(source(place), destination(place)) + 1);
  order_ = sorted_by(sorted_by(order_, hosts, destination), hosts, source);

  groups_[0].resize(hosts);
  groups_[1].resize(hosts);
  pairs_.reserve(order_.size());
  for (Index position = 0; position < std::ssize(order_); ++position) {
    const Index place = order_[position];
    const Index before = position > 0 ? order_[position - 1] : kNone;
    if (before == kNone || source(place) != source(before) || destination(place) != destination(before))
      groups_[2].emplace_back();
    pairs_.push_back(std::ssize(groups_[2]) - 1);
    const BySide<Group*> groups = groups_of(position);
    for (int side = 0; side < 3; ++side) {
      Group& group = *groups[side];
      const Index part = position / part_size;
      if (group.size++ == 0) group.first_part = part;
      if (group.first_part != part && group.table_row == kNone) group.table_row = table_sizes_[side]++;
    }
  }
}

BySide<PartedGraph::Group*> PartedGraph::groups_of(Index position) {
  const Index row = rows_[order_[position]];
  return {&groups_[0][flows_.sources[row]], &groups_[1][flows_.destinations[row]],
          &groups_[2][pairs_[position]]};
}

PartedGraph::Part PartedGraph::part_at(Index first) {
  const Index count = std::min(part_size_, std::ssize(order_) - first);
  Part part{.places = std::span(order_).subspan(first, count)};
  for (const Index place : part.places) part.samples.push_back({rows_[place]});
  keys_.fill(flows_, part.samples);
  for (int side = 0; side < 3; ++side) {
    part.groups[side] =
        Groups::by_key(Tensor::from(stream_, std::span(keys_.keys[side]).first(count)), keys_.counts[side]);
    part.table_rows[side].resize(keys_.counts[side]);
  }
  std::vector<float> inverse_degrees(count);
  for (Index i = 0; i < count; ++i) {
    const BySide<Group*> groups = groups_of(first + i);
    for (int side = 0; side < 3; ++side) part.table_rows[side][keys_.keys[side][i]] = groups[side]->table_row;
    inverse_degrees[i] = 1.0F / static_cast<float>(std::max<Index>(
                                    groups[0]->size + groups[1]->size - groups[2]->size - 1, 1));
  }
  part.inverse_degrees = Tensor::from(stream_, {count, 1}, inverse_degrees);
  return part;
}

void PartedGraph::for_each_part(const std::function<void(const Part&)>& visit) {
  for (Index first = 0; first < std::ssize(order_); first += part_size_) visit(part_at(first));
}

PartedGraph::Tables PartedGraph::summarize(const std::function<Tensor(const Part&)>& input, Reduce reduce) {
  if (table_sizes_ == BySide<Index>{}) return {};
  BySide<std::vector<double>> totals;
  Index width = 0;
  for_each_part([&](const Part& part) {
    const Tensor x = input(part);
    for (int side = 0; side < 3; ++side) {
      const Tensor summary = weir::summarize(x, part.groups[side], reduce).to(Stream());
      width = summary.columns();
      totals[side].resize(table_sizes_[side] * width, reduce == Reduce::kMax ? -INFINITY : 0);
      const Matrix<const float> rows = summary.matrix();
      parallel_for(rows.rows, grain_for(width), [&](Index begin, Index end) {
        for (Index group = begin; group < end; ++group) {
          const Index row = part.table_rows[side][group];
          if (row != kNone)
            merge(std::span(totals[side]).subspan(row * width, width), rows.row(group), reduce);
        }
      });
    }
  });
  Tables tables;
  for (int side = 0; side < 3; ++side) {
    const std::vector<double> total = std::move(totals[side]);
    tables[side] =
        Tensor::from(stream_, {table_sizes_[side], width}, std::vector<float>(total.begin(), total.end()));
  }
  return tables;
}

Tensor PartedGraph::aggregate(const Part& part, const Tensor& x, const Tables& tables, Reduce reduce) const {
  BySide<Tensor> summaries;
  for (int side = 0; side < 3; ++side) {
    summaries[side] = weir::summarize(x, part.groups[side], reduce);
    if (!tables[side]) continue;
    const Tensor rows = Tensor::from(stream_, part.table_rows[side]);
    run(stream_, kernels::Gather{.rows = tables[side].matrix(),
                                 .indices = rows.span<Index>(),
                                 .out = summaries[side].matrix(),
                                 .keep_missing = true});
  }
  return combine(x, part.groups, summaries, part.inverse_degrees, reduce);
}

}  // namespace weir
