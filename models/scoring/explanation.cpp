#include "models/scoring/explanation.h"

#include <algorithm>
#include <numeric>

#include "autograd/ops.h"
#include "engine/threads.h"

namespace weir {
namespace {

/// An alert is weighed among its window or, in a model without windows, among the flows this near it.
constexpr Index kContext = 32;

/// [flows, 1], with the gradient of `Scores::margins` and another value.
Tensor margins(const Tensor& logits, Index benign) {
  std::vector<float> is_benign(logits.columns());
  if (benign != kNone) is_benign[benign] = 1;
  const Tensor mask = Tensor::from(logits.stream(), {logits.columns()}, is_benign);
  const Tensor slopes = [&] {
    const NoGrad constant;
    return softmax(logits - 1e30F * mask) - mask;
  }();
  return sum(logits * slopes, -1).view({logits.rows(), 1});
}

/// [flows, the code's columns]: each column's part in the margins of the `chosen` flows, which is 1 for
/// those.
Tensor weigh_code(const Detector& detector, FlowBatch& batch, const CodeLayout& layout,
                  const Tensor& chosen) {
  const Tensor positions = batch.positions;
  const Tensor code = build_code(positions, layout);
  const Tensor excess =
      chosen * (code - Tensor::from(code.stream(), {layout.columns}, detector.profile.benign_code));
  const Tensor gradient = code.new_zeros(positions.shape().with(-1, layout.columns));
  batch.positions = (code - 0.5F * excess).view(gradient.shape());
  Tape tape;
  tape.watch(batch.positions, gradient);
  tape.backward(sum(chosen * margins(detector.model->verdict_logits(batch), detector.classes.benign())));
  batch.positions = positions;
  return excess * gradient.view(code.shape());
}

/// The first is named even if it weighs nothing, as when only the other flows make the alert.
io::Reasons weightiest(const std::vector<io::Reason>& all) {
  io::Reasons reasons;
  std::ranges::partial_sort_copy(
      all, reasons, [](const io::Reason& a, const io::Reason& b) { return a.weight > b.weight; });
  for (io::Reason& reason : std::span(reasons).subspan(1)) {
    if (!(reason.weight > 0)) reason = {};
  }
  return reasons;
}

}  // namespace

std::vector<io::Reasons> explain(const Detector& detector, const EncodedFlows& flows,
                                 std::span<const Index> alerts) {
  const Index window = detector.model->layout().window;
  const Index run = window > 1 ? window : kContext;
  std::vector<Index> rows;    // the runs that hold alerts; only the last can be short
  std::vector<Index> places;  // of the alerts among those
  for (const Index alert : alerts) {
    if (rows.empty() || rows.back() < alert) {
      for (Index row = alert / run * run; row < std::min(round_up(alert + 1, run), flows.rows); ++row)
        rows.push_back(row);
    }
    places.push_back(std::ssize(rows) - 1 - (rows.back() - alert));
  }

  std::vector<io::Reason> columns;  // a port is two features and one column
  std::vector<Index> column_of;
  for (const std::string& name : detector.encoding.feature_names()) {
    const Index cell =
        std::ranges::find(flows.identities.cell_names, name) - flows.identities.cell_names.begin();
    require(cell < std::ssize(flows.identities.cell_names), "the flows were read without the cells of ",
            name);
    column_of.push_back(std::ranges::find(columns, cell, &io::Reason::cell) - columns.begin());
    if (column_of.back() == std::ssize(columns)) columns.push_back({cell});
  }

  const Stream stream = detector.placement.stream;
  const CodeLayout layout(stream, flows.code_offsets, flows.numbers);
  const Index most = round_up(stream.is_cpu() ? 512 : 8192, run);
  FlowBatch batch = detector.new_batch(ceil_div(std::min(most, std::ssize(rows)), window));
  detector.parameters->training = false;
  std::vector<io::Reasons> reasons(alerts.size());
  for (Index first = 0; first < std::ssize(rows); first += most) {
    const std::vector<Sample> samples =
        samples_of(std::span(rows).subspan(first, std::min(most, std::ssize(rows) - first)));
    batch.load(flows, samples);
    const Index begin = std::ranges::lower_bound(places, first) - places.begin();
    const Index end = std::ranges::lower_bound(places, first + most) - places.begin();
    std::vector<float> chosen(batch.capacity());
    for (Index alert = begin; alert < end; ++alert) chosen[places[alert] - first] = 1;

    const Tensor weights =
        weigh_code(detector, batch, layout, Tensor::from(stream, {batch.capacity(), 1}, chosen)).to(Stream());
    const Matrix<const float> matrix = weights.matrix();
    parallel_for(end - begin, grain_for(layout.columns), [&](Index from, Index to) {
      for (Index alert = begin + from; alert < begin + to; ++alert) {
        const float* own = matrix.row(places[alert] - first);
        std::vector<io::Reason> all = columns;
        for (Index feature = 0; feature < flows.features(); ++feature)
          all[column_of[feature]].weight +=
              std::reduce(own + flows.code_offsets[feature], own + flows.code_offsets[feature + 1]);
        reasons[alert] = weightiest(all);
      }
    });
  }
  return reasons;
}

}  // namespace weir
