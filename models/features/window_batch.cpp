#include "models/features/window_batch.h"

#include <algorithm>
#include <cmath>

#include "engine/error.h"

namespace weir {
namespace {

void write_positions(const EncodedFlows& flows, const Sample& sample, float* out) {
  std::ranges::copy(flows.row(sample.row), out);
  if (sample.neighbour == kNone) return;
  const std::span<const float> other = flows.row(sample.neighbour);
  for (Index i = 0; i < flows.numbers; ++i) out[i] = std::lerp(out[i], other[i], sample.mix);
}

/// Of equally common attacks, the first class wins.
Index window_label(std::span<const Index> sorted_labels, Index benign) {
  Index best = kNone;
  Index best_count = 0;
  for (auto run = sorted_labels.begin(); run != sorted_labels.end();) {
    const auto next = std::upper_bound(run, sorted_labels.end(), *run);
    const Index count = *run == benign || *run == kNone ? 0 : next - run;
    if (best == kNone || count > best_count) {
      best = *run;
      best_count = count;
    }
    run = next;
  }
  return best;
}

}  // namespace

WindowBatch::WindowBatch(const WindowBatchOptions& options) : options_(options) {
  require<UsageError>(options.windows > 0 && options.window > 0,
                      "a batch needs at least one window of one flow, not ", options.windows, " of ",
                      options.window);
  positions.resize(capacity() * options.features);
  labels.resize(capacity(), kNone);
  attack_labels = labels;
  lengths.resize(options.windows);
  window_weights.resize(options.windows);
  window_labels.resize(options.windows, kNone);
  sorted_labels_.reserve(options.window);
  if (options.graph) graph.emplace(options.windows, options.window);
}

void WindowBatch::fill(const EncodedFlows& flows, std::span<const Sample> samples) {
  const Index count = std::ssize(samples);
  const Index features = options_.features;
  require(count <= capacity(), "a batch for ", capacity(), " flows was given ", count);
  require(flows.features() == features, "a batch for ", features, " features was given ", flows.features());

  for (Index i = 0; i < count; ++i) {
    write_positions(flows, samples[i], &positions[i * features]);
    labels[i] = flows.labels[samples[i].row];
  }
  std::fill(positions.begin() + count * features, positions.end(), 0.0F);
  std::fill(labels.begin() + count, labels.end(), kNone);

  const Index benign = flows.classes.benign();
  std::ranges::transform(labels, attack_labels.begin(),
                         [&](Index label) { return label == kNone ? kNone : Index{label != benign}; });
  const Index real_windows = ceil_div(count, options_.window);
  for (Index window = 0; window < options_.windows; ++window) {
    const Index first = window * options_.window;
    lengths[window] = std::clamp<Index>(count - first, 0, options_.window);
    window_weights[window] = window < real_windows ? 1.0F / real_windows : 0.0F;
    sorted_labels_.assign(labels.begin() + first, labels.begin() + first + lengths[window]);
    std::ranges::sort(sorted_labels_);
    window_labels[window] = window_label(sorted_labels_, benign);
  }
  if (graph) graph->fill(flows, samples);
}

}  // namespace weir
