// A team copies one flow. Then a team describes one window, and the first of them shortens the queue, which
// nobody reads any more.

#include "kernels/batch/take_flows.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

struct CopyFlows : TakeFlows {
  Tasks work() const { return {positions.rows, 64 + positions.columns}; }
};

WEIR_INLINE void compute(const CopyFlows& k, Index flow, Team team) {
  const FlowColumns& from = k.queue->flows;
  const Index waiting = k.queue->samples.size;
  const bool real = flow < waiting;
  const Sample sample = real ? k.queue->samples[flow] : Sample{};

  float* out = k.positions.row(flow);
  team.each(k.positions.columns,
            [&](Lanes at) { at.store(out, real ? at(from.positions.row(sample.row)) : Floats(0.0F)); });
  team.each(sample.neighbour == kNone ? 0 : from.numbers, [&](Lanes at) {
    at.store(out, at(out) + sample.mix * (at(from.positions.row(sample.neighbour)) - at(out)));
  });
  if (!team.leads()) return;

  const auto field = [&](Matrix<const std::int32_t> column) { return real ? column(sample.row, 0) : kNone; };
  const Index label = field(from.labels);
  k.labels[flow] = label;
  k.attack_labels[flow] = label == kNone ? kNone : Index{label != from.benign};
  k.sources[flow] = field(from.sources);
  k.destinations[flow] = field(from.destinations);
  k.protocols[flow] = field(from.protocols);
  k.volumes[flow] = real ? from.bytes(sample.row, 0) + from.durations(sample.row, 0) : 0;
  if (flow == 0) k.queue->taken = waiting < k.positions.rows ? waiting : k.positions.rows;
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
