#include "models/features/smote.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "engine/error.h"
#include "engine/threads.h"

namespace weir {
namespace {

/// Rows by feature, [features, rows], so that distances vectorise. Numbers are scaled to [0, 1].
std::vector<float> scaled_columns(const EncodedFlows& flows, std::span<const Index> rows) {
  std::vector<float> columns;
  columns.reserve(flows.features() * rows.size());
  for (Index feature = 0; feature < flows.features(); ++feature) {
    const Index width =
        feature < flows.numbers ? flows.code_offsets[feature + 1] - flows.code_offsets[feature] : 1;
    for (const Index row : rows) columns.push_back(flows.row(row)[feature] / width);
  }
  return columns;
}

/// [rows, count]: the places in `rows` of each one's nearest others. A lone row is its own neighbour.
std::vector<Index> find_nearest(const EncodedFlows& flows, std::span<const Index> rows, Index count) {
  const Index size = std::ssize(rows);
  const std::vector<float> columns = scaled_columns(flows, rows);
  count = std::max<Index>(std::min(count, size - 1), 1);
  std::vector<Index> nearest(size * count);
  parallel_for(size, 64, [&](Index begin, Index end) {
    std::vector<float> distances(size);
    std::vector<std::pair<float, Index>> ranking(size);
    for (Index self = begin; self < end; ++self) {
      std::ranges::fill(distances, 0.0F);
      for (Index feature = 0; feature < flows.features(); ++feature) {
        const float* column = &columns[feature * size];
        const float own = column[self];
        // The cap makes any two slots of a category as far apart as the ends of a number's range.
        for (Index other = 0; other < size; ++other) {
          distances[other] += std::min((column[other] - own) * (column[other] - own), 1.0F);
        }
      }
      distances[self] = INFINITY;
      for (Index other = 0; other < size; ++other) ranking[other] = {distances[other], other};
      std::ranges::partial_sort(ranking, ranking.begin() + count);
      for (Index rank = 0; rank < count; ++rank) nearest[self * count + rank] = ranking[rank].second;
    }
  });
  return nearest;
}

}  // namespace

Smote::Smote(const EncodedFlows& flows, std::vector<Index> rows, const SmoteOptions& options, RandomKey key)
    : rows_(std::move(rows)), class_counts_(flows.classes.size()) {
  require<UsageError>(options.share >= 0 && options.share <= 1, "the SMOTE share must be from 0 to 1, not ",
                      options.share);
  require<UsageError>(options.neighbours > 0 && options.pool > 0, "SMOTE needs at least one neighbour");
  Index largest = 0;
  for (const Index row : rows_) {
    require(flows.labels[row] != kNone, "training flow ", row + 1, " has no label");
    largest = std::max(largest, ++class_counts_[flows.labels[row]]);
  }
  const Index target = std::llround(options.share * largest);

  for (Index label = 0; label < std::ssize(class_counts_); ++label) {
    if (class_counts_[label] == 0 || class_counts_[label] >= target) continue;
    Minority minority{.missing = target - class_counts_[label]};
    for (Index place = 0; place < std::ssize(rows_); ++place) {
      if (flows.labels[rows_[place]] == label) minority.pool.push_back(place);
    }
    shuffle(std::span(minority.pool), key.fork(label));
    minority.pool.resize(std::min(class_counts_[label], options.pool));

    std::vector<Index> pool_rows = minority.pool;
    for (Index& place : pool_rows) place = rows_[place];
    minority.nearest = find_nearest(flows, pool_rows, options.neighbours);
    minorities_.push_back(std::move(minority));
    class_counts_[label] = target;
  }
}

Index Smote::size() const { return std::accumulate(class_counts_.begin(), class_counts_.end(), Index{0}); }

std::vector<Sample> Smote::draw(RandomKey key) const {
  std::vector<std::pair<Index, Sample>> children;  // with the parent's place
  for (const Minority& minority : minorities_) {
    const Index pool = std::ssize(minority.pool);
    const Index neighbours = std::ssize(minority.nearest) / pool;
    for (Index i = 0; i < minority.missing; ++i) {
      const RandomKey own = key.fork(std::ssize(children));
      const Index link = own.below(pool * neighbours, 0);
      const Index parent = minority.pool[link / neighbours];
      const Index neighbour = minority.pool[minority.nearest[link]];
      children.emplace_back(parent, Sample{rows_[parent], rows_[neighbour], own.uniform(1)});
    }
  }
  std::ranges::sort(children, {}, [](const auto& entry) {
    return std::tie(entry.first, entry.second.mix, entry.second.neighbour);
  });

  std::vector<Sample> samples;
  samples.reserve(size());
  auto child = children.begin();
  for (Index place = 0; place < std::ssize(rows_); ++place) {
    samples.push_back({.row = rows_[place]});
    for (; child != children.end() && child->first == place; ++child) samples.push_back(child->second);
  }
  return samples;
}

}  // namespace weir
