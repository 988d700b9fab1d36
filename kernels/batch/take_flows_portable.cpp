// A team copies one flow. Then a team describes one window, and the first of them shortens the queue, which
// nobody reads any more.

#include "kernels/batch/take_flows.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

struct CopyFlows : TakeFlows {
  Tasks work() const { return {positions.rows, 64 + positions.columns}; }
};

WEIR_INLINE void copy_fields(const CopyFlows& k, Index flow, Index row) {
  const FlowColumns& from = k.queue->flows;
  const auto field = [&](const Matrix<const std::int32_t>& column) {
    return row == kNone ? kNone : column(row, 0);
  };
  const Index label = field(from.labels);
  k.labels[flow] = label;
  k.attack_labels[flow] = label == kNone ? kNone : Index{label != from.benign};
  k.sources[flow] = field(from.sources);
  k.destinations[flow] = field(from.destinations);
  k.protocols[flow] = field(from.protocols);
  k.volumes[flow] = row == kNone ? 0 : from.bytes(row, 0) + from.durations(row, 0);
}

WEIR_INLINE void compute(const CopyFlows& k, Index flow, Team team) {
  const Index waiting = k.queue->samples.size;
  const Sample sample = flow < waiting ? k.queue->samples[flow] : Sample{.row = kNone};
  if (team.leads()) copy_fields(k, flow, sample.row);
  if (team.leads() && flow == 0) k.queue->taken = waiting < k.positions.rows ? waiting : k.positions.rows;

  const Matrix<const float> positions = k.queue->flows.positions;
  float* out = k.positions.row(flow);
  team.each(k.positions.columns, [&](Lanes at) {
    at.store(out, sample.row == kNone ? Floats(0.0F) : at(positions.row(sample.row)));
  });
  team.each(sample.neighbour == kNone ? 0 : k.queue->flows.numbers, [&](Lanes at) {
    at.store(out, at(out) + sample.mix * (at(positions.row(sample.neighbour)) - at(out)));
  });
}

struct DescribeWindows : TakeFlows {
  Tasks work() const { return {lengths.size, 16 + window() * window()}; }
};

WEIR_INLINE void compute(const DescribeWindows& k, Index window, Team team) {
  const Index taken = k.queue->taken;
  const Index first = window * k.window();
  const Index rest = taken > first ? taken - first : 0;
  const Index length = rest < k.window() ? rest : k.window();

  const auto votes = [&](Index flow) {
    int count = 0;
    if (k.attack_labels[first + flow] != 1) return 0.0F;
    for (Index other = 0; other < length; ++other) count += k.labels[first + other] == k.labels[first + flow];
    return static_cast<float>(count);
  };
  const float most = team.max(length, [&](Lanes at) { return at.generate(votes); });
  const float lowest = -team.max(length, [&](Lanes at) {
    return at.generate([&](Index flow) {
      return votes(flow) == most ? -static_cast<float>(k.labels[first + flow]) : -INFINITY;
    });
  });
  if (!team.leads()) return;

  k.lengths[window] = length;
  k.window_labels[window] = length > 0 ? static_cast<Index>(lowest) : kNone;
  k.window_weights[window] = length > 0 ? 1 / static_cast<float>(ceil_div(taken, k.window())) : 0;
  if (window == 0) k.queue->samples = {k.queue->samples.data + taken, k.queue->samples.size - taken};
}

inline void execute(Target, Stream stream, const TakeFlows& k) {
  execute(Target{}, stream, CopyFlows{k});
  execute(Target{}, stream, DescribeWindows{k});
}

WEIR_END_KERNELS

WEIR_KERNEL(TakeFlows)
