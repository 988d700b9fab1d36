#pragma once

#include <functional>
#include <span>

#include "engine/memory.h"
#include "models/features/encoding.h"
#include "models/features/sample.h"

namespace weir {

/// Keeps a device's queue of samples supplied, so that a step can take its batch without the host.
///
/// The CPU reads the flows where they are. A GPU reads a copy that it keeps, or else gets the rows of many
/// batches at a time.
class FlowFeed {
 public:
  FlowFeed(Stream stream, Index batch_flows, Index features);

  /// For flows that will be read many times: a GPU keeps them all, if they take at most `room` bytes.
  /// Otherwise they stream through that room. They must not change afterwards.
  void keep(const EncodedFlows& flows, Index room);

  /// Replaces the queue. Both arguments must live until the last batch has been taken.
  void start(const EncodedFlows& flows, std::span<const Sample> samples);

  /// Call it before each batch is taken. It returns how many flows that will have: 0 at the end.
  Index next();

  kernels::FlowQueue* queue() const { return queue_.data(); }

 private:
  void refill();
  void upload_records(const EncodedFlows& flows, Index count, const std::function<Index(Index)>& row_of);

  Stream stream_;
  Index batch_flows_;
  Index features_;
  Index part_flows_;  // how many stream in at a time: whole batches

  const EncodedFlows* kept_ = nullptr;
  const EncodedFlows* flows_ = nullptr;
  std::span<const Sample> unqueued_;
  Index queued_ = 0;

  Scratch<kernels::FlowQueue> queue_;
  Scratch<float> records_;
  Scratch<Sample> samples_;
};

}  // namespace weir
