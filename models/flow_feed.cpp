#include "models/flow_feed.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "engine/backend.h"

namespace weir {
namespace {

constexpr Index kPartFlows = 1 << 18;

/// On a GPU, a flow is one record of 4-byte words: its positions, and then this.
struct Tail {
  std::int32_t source, destination, protocol, label;
  float bytes, duration;
};

Index record_words(Index features) { return features + static_cast<Index>(sizeof(Tail) / sizeof(float)); }

kernels::FlowColumns host_columns(const EncodedFlows& flows) {
  const auto column = [&]<class T>(const std::vector<T>& values) {
    require(std::ssize(values) == flows.rows, "a column of ", values.size(), " does not fit ", flows.rows,
            " flows");
    return Matrix<const T>{values.data(), flows.rows, 1};
  };
  return {{flows.positions.data(), flows.rows, flows.features()},
          column(flows.sources),
          column(flows.destinations),
          column(flows.protocols),
          column(flows.labels),
          column(flows.bytes),
          column(flows.durations),
          flows.numbers,
          flows.classes.benign()};
}

kernels::FlowColumns record_columns(const EncodedFlows& flows, Span<const float> words) {
  const Index stride = record_words(flows.features());
  const Matrix<const float> records{words.data, words.size / stride, stride};
  const auto floats = [&](std::size_t offset) {
    return records.column_range(flows.features() + static_cast<Index>(offset / sizeof(float)), 1);
  };
  const auto integers = [&](std::size_t offset) {
    return Matrix<const std::int32_t>{reinterpret_cast<const std::int32_t*>(floats(offset).data),
                                      records.rows, 1, stride};
  };
  return {records.column_range(0, flows.features()),
          integers(offsetof(Tail, source)),
          integers(offsetof(Tail, destination)),
          integers(offsetof(Tail, protocol)),
          integers(offsetof(Tail, label)),
          floats(offsetof(Tail, bytes)),
          floats(offsetof(Tail, duration)),
          flows.numbers,
          flows.classes.benign()};
}

template <class T>
void upload(Stream stream, T* to, std::span<const T> values) {
  if (!values.empty())
    stream.backend().copy(to, values.data(), values.size_bytes(), Backend::Direction::kToDevice);
}

}  // namespace

FlowFeed::FlowFeed(Stream stream, Index batch_flows, Index features)
    : stream_(stream),
      batch_flows_(batch_flows),
      features_(features),
      part_flows_(round_up(kPartFlows, batch_flows)),
      queue_(stream, 1) {}

void FlowFeed::keep(const EncodedFlows& flows, Index room) {
  if (stream_.is_cpu()) return;
  const Index fitting = room / (record_words(features_) * static_cast<Index>(sizeof(float)) +
                                static_cast<Index>(sizeof(Sample)));
  if (flows.rows > fitting) {  // a synthetic flow needs two records
    part_flows_ = round_up(std::clamp<Index>(fitting / 2, 1, kPartFlows), batch_flows_);
    return;
  }
  upload_records(flows, flows.rows, [](Index row) { return row; });
  kept_ = &flows;
}

void FlowFeed::start(const EncodedFlows& flows, std::span<const Sample> samples) {
  require(flows.features() == features_, "a batch for ", features_, " features was given ", flows.features());
  flows_ = &flows;
  unqueued_ = samples;
  refill();
}

Index FlowFeed::next() {
  if (queued_ == 0 && !unqueued_.empty()) refill();
  const Index count = std::min(queued_, batch_flows_);
  queued_ -= count;
  return count;
}

void FlowFeed::refill() {
  const bool streams = !stream_.is_cpu() && flows_ != kept_;
  queued_ = streams ? std::min(std::ssize(unqueued_), part_flows_) : std::ssize(unqueued_);
  std::span<const Sample> part = unqueued_.first(queued_);
  unqueued_ = unqueued_.subspan(queued_);
  kernels::FlowQueue queue{host_columns(*flows_), {part.data(), queued_}};

  std::vector<Sample> renumbered;
  if (streams) {
    std::vector<Index> rows;
    const auto place = [&](Index row) {
      if (row != kNone) rows.push_back(row);
      return row == kNone ? kNone : std::ssize(rows) - 1;
    };
    for (const Sample& sample : part)
      renumbered.push_back({place(sample.row), place(sample.neighbour), sample.mix});
    upload_records(*flows_, std::ssize(rows), [&](Index i) { return rows[i]; });
    part = renumbered;
  }
  if (!stream_.is_cpu()) {
    samples_ = {};
    samples_ = {stream_, queued_};
    upload(stream_, samples_.data(), part);
    queue = {record_columns(*flows_, records_.span()), samples_.span()};
  }
  upload<kernels::FlowQueue>(stream_, queue_.data(), {&queue, 1});
}

void FlowFeed::upload_records(const EncodedFlows& flows, Index count,
                              const std::function<Index(Index)>& row_of) {
  const Index stride = record_words(features_);
  kept_ = nullptr;
  records_ = {};  // so that the pool can offer the same block again
  records_ = {stream_, count * stride};
  std::vector<float> staged;
  for (Index first = 0; first < count; first += kPartFlows) {
    staged.resize(std::min(kPartFlows, count - first) * stride);
    parallel_for(std::ssize(staged) / stride, grain_for(stride), [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        const Index row = row_of(first + i);
        const Tail tail{flows.sources[row], flows.destinations[row], flows.protocols[row],
                        flows.labels[row],  flows.bytes[row],        flows.durations[row]};
        std::ranges::copy(flows.row(row), &staged[i * stride]);
        std::memcpy(&staged[i * stride + features_], &tail, sizeof tail);
      }
    });
    upload<float>(stream_, records_.data() + first * stride, staged);
  }
}

}  // namespace weir
