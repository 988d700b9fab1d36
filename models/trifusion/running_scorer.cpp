#include "models/trifusion/running_scorer.h"

#include <algorithm>

#include "models/features/runs.h"

namespace weir {
namespace {

/// Flows between two visits to the table. Each needs the flows before it, so threads share a part's rows.
constexpr Index kPartFlows = 1024;

// These two give one flow's summary from the totals of its source, destination and pair, and then take the
// flow in. No input of a layer is negative, so an empty group is all zeros for the maximum too.

void running_mean(std::span<const float> x, const BySide<double*>& sums, Index neighbours, float* summary) {
  const double share = 1 / static_cast<double>(std::max<Index>(neighbours, 1));
  for (std::size_t i = 0; i < x.size(); ++i)
    summary[i] = static_cast<float>((sums[0][i] + sums[1][i] - sums[2][i]) * share);
  for (double* sum : sums) {
    for (std::size_t i = 0; i < x.size(); ++i) sum[i] += x[i];
  }
}

void running_max(std::span<const float> x, const BySide<double*>& maxima, float* summary) {
  for (std::size_t i = 0; i < x.size(); ++i)
    summary[i] = static_cast<float>(std::max(maxima[0][i], maxima[1][i]));
  for (double* maximum : {maxima[0], maxima[1]}) {
    for (std::size_t i = 0; i < x.size(); ++i) maximum[i] = std::max<double>(maximum[i], x[i]);
  }
}

}  // namespace

RunningScorer::RunningScorer(const Detector& detector, const TriFusion& model, Index groups)
    : PartScorer(detector, model, kPartFlows), groups_(groups), totals_(model.graph_layers().size()) {}

void RunningScorer::encode(const EncodedFlows& flows, std::span<const Index> rows, const Judge& judge) {
  const std::vector<std::string>& names = flows.identities.endpoints;
  require(!names.empty(), "the flows of a stream need the names of their endpoints");
  std::vector<BySide<RecentGroups::Place>> own_groups;
  for_each_run(0, std::ssize(rows), part_size(), [&](std::span<const Index> places) {
    own_groups.clear();
    for (const Index place : places) {
      const Index row = rows[place];
      own_groups.push_back(groups_.join(names[flows.sources[row]], names[flows.destinations[row]]));
    }
    const Tensor first = code(flows, rows, places);
    Tensor x = first;
    for (std::size_t layer = 0; layer < totals_.size(); ++layer)
      x = model().graph_layers()[layer].update(x, summarize(layer, x, own_groups));
    judge(places, first, x);
  });
}

// Each thread takes its own columns through all the flows, in order.
Tensor RunningScorer::summarize(std::size_t layer, const Tensor& x,
                                std::span<const BySide<RecentGroups::Place>> places) {
  const Index width = x.columns();
  std::vector<double>& totals = totals_[layer];
  totals.reserve(groups_.capacity() * width);  // only the pages that get used cost memory
  totals.resize(groups_.size() * width);

  const bool maximum = model().graph_layers()[layer].reduce() == Reduce::kMax;
  const Tensor input = x.to(Stream());
  const Tensor summary = input.new_empty({x.rows(), width});
  const Matrix<const float> rows = input.matrix();
  const Matrix<float> out = summary.matrix();
  parallel_for(width, round_up(ceil_div(width, thread_count()), 32), [&](Index begin, Index end) {
    for (Index flow = 0; flow < rows.rows; ++flow) {
      const BySide<RecentGroups::Place>& own = places[flow];
      BySide<double*> columns{};
      for (int side = 0; side < 3; ++side) {
        columns[side] = &totals[own[side].row * width + begin];
        if (own[side].earlier == 0) std::fill_n(columns[side], end - begin, 0);
      }
      const std::span<const float> values(rows.row(flow) + begin, end - begin);
      const Index neighbours = own[0].earlier + own[1].earlier - own[2].earlier;
      maximum ? running_max(values, columns, out.row(flow) + begin)
              : running_mean(values, columns, neighbours, out.row(flow) + begin);
    }
  });
  return summary.to(x.stream());
}

}  // namespace weir
