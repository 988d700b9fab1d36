#include "models/trifusion/parted_graph.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/prefetch.h"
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

/// Some columns of a side's table, in double. Each thread has its own, so that no cache line is shared.
struct Strip {
  Strip(Index rows, Index columns, Reduce kind)
      : width(columns),
        copies(kind == Reduce::kMax ? 2 : 1),
        values(rows * copies * width, copies == 2 ? -INFINITY : 0) {}

  std::span<double> row(Index number) {
    return std::span(values).subspan(number * copies * width, copies * width);
  }

  /// One more member of that group.
  void take_in(const float* member, Index group) {
    const std::span<double> summary = row(group);
    if (copies == 1) {
      for (Index i = 0; i < width; ++i) summary[i] += member[i];
      return;
    }
    for (Index i = 0; i < width; ++i) {
      summary[width + i] = std::max(summary[width + i], std::min<double>(summary[i], member[i]));
      summary[i] = std::max<double>(summary[i], member[i]);
    }
  }

  Index width;
  Index copies;  ///< a maximum keeps the top two
  std::vector<double> values;
};

Tensor joined(std::vector<Strip> strips, Index rows, Index width) {
  const Tensor table = Tensor::empty(Stream(), {rows, strips.front().copies * width});
  Index first = 0;
  for (Strip& strip : strips) {
    for (Index i = 0; i < rows * strip.copies; ++i)
      std::copy_n(&strip.values[i * strip.width], strip.width, &table.span()[i * width + first]);
    first += strip.width;
  }
  return table;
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

// On the CPU each thread takes whole parts, which then stay in its cache from one op to the next.
void PartedGraph::visit_parts(Index first, Index count, const std::function<void(const Part&)>& visit) const {
  parallel_for(count, stream_.is_cpu() ? 1 : count, [&](Index begin, Index end) {
    for (Index number = first + begin; number < first + end; ++number) {
      const std::span<const Index> rest = std::span(order_).subspan(number * part_size_);
      visit({number, rest.first(std::min(part_size_, std::ssize(rest)))});
    }
  });
}

void PartedGraph::encode(const Encoder& encoder, const Receiver& receive) const {
  std::vector<Tables> tables;  // of the layers so far
  const auto through_known_layers = [&](const Part& part, const Halves& halves, Tensor x) {
    for (std::size_t i = 0; i < tables.size(); ++i)
      x = halves.update(i, x, aggregate(part, halves.message(i, x), tables[i], encoder.reduce));
    return x;
  };
  const auto next_messages = [&](const Part& part) {
    const Halves halves = encoder.halves(part);
    return halves.message(tables.size(), through_known_layers(part, halves, encoder.code(part.places)));
  };
  while (tables.size() < encoder.layers) tables.push_back(summarize(next_messages, encoder.reduce));
  visit_parts(0, parts(), [&](const Part& part) {
    const Tensor code = encoder.code(part.places);
    receive(part.places, code, through_known_layers(part, encoder.halves(part), code));
  });
}

// A wave of parts is computed at once. Then each thread adds its own columns of them to the tables, in the
// order of the flows, so no result depends on the threads.
PartedGraph::Tables PartedGraph::summarize(const std::function<Tensor(const Part&)>& input,
                                           Reduce reduce) const {
  if (parts() == 1) return {};
  const Index wave_size = stream_.is_cpu() ? 4 * thread_count() : 1;
  BySide<std::vector<Strip>> strips;
  Index width = 0;
  for (Index first = 0; first < parts(); first += wave_size) {
    std::vector<Tensor> wave(std::min(wave_size, parts() - first));
    visit_parts(first, std::ssize(wave),
                [&](const Part& part) { wave[part.number - first] = input(part).to(Stream()); });
    width = wave.front().columns();
    const Index step = round_up(ceil_div(width, thread_count()), 16);
    for (Index begin = 0; first == 0 && begin < width; begin += step) {
      for (int side = 0; side < 3; ++side)
        strips[side].emplace_back(sides_[side].table_rows, std::min(step, width - begin), reduce);
    }

    parallel_for(width, step, [&](Index begin, Index) {
      Index position = first * part_size_;
      for (const Tensor& part : wave) {
        const Matrix<const float> x = part.matrix();
        for (Index row = 0; row < x.rows; ++row, ++position) {
          // Only the destinations come in no order.
          const Index ahead =
              kernels::Side::table_key(sides_[1].keys[std::min(position + 6, std::ssize(order_) - 1)]);
          if (ahead >= 0) prefetch(strips[1][begin / step].row(ahead));
          prefetch(std::span(x.row(std::min(row + 6, x.rows - 1)) + begin, strips[1][begin / step].width));
          for (int side = 0; side < 3; ++side) {
            const Index group = kernels::Side::table_key(sides_[side].keys[position]);
            if (group >= 0) strips[side][begin / step].take_in(x.row(row) + begin, group);
          }
        }
      }
    });
  }
  Tables tables;
  for (int side = 0; side < 3; ++side)
    tables[side] = joined(std::move(strips[side]), sides_[side].table_rows, width).to(stream_);
  return tables;
}

Tensor PartedGraph::aggregate(const Part& part, const Tensor& x, const Tables& tables, Reduce reduce) const {
  const auto own = [&](const auto& all) {
    return std::span(all).subspan(part.number * part_size_, part.places.size());
  };
  if (stream_.is_cpu()) {
    const Matrix<const float> destinations = tables[1].matrix();
    for (const Index key : own(sides_[1].keys)) {
      if (const Index row = kernels::Side::table_key(key); row >= 0)
        prefetch(std::span(destinations.row(row), destinations.columns));
    }
  }
  BySide<Groups> groups;
  for (int side = 0; side < 3; ++side) {
    const std::vector<Index> keys(own(sides_[side].keys).begin(), own(sides_[side].keys).end());
    groups[side] = Groups::by_key(Tensor::from(stream_, keys), sides_[side].own_groups[part.number]);
  }
  return aggregate_part(x, groups, tables, Tensor::from(stream_, {x.rows(), 1}, own(inverse_degrees_)),
                        reduce);
}

}  // namespace weir
