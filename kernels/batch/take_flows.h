#pragma once

#include <cstdint>

#include "kernels/kernel.h"

namespace weir::kernels {

/// One flow of a window: a row, or a synthetic flow whose numbers lie between two rows'.
struct Sample {
  Index row = 0;
  Index neighbour = kNone;
  float mix = 0;  ///< the neighbour's share of each number

  bool operator==(const Sample&) const = default;
};

/// Encoded flows, as columns on the CPU and as the fields of one record per flow on a GPU.
struct FlowColumns {
  Matrix<const float> positions;  ///< [rows, features]

  /// [rows, 1] each
  Matrix<const std::int32_t> sources, destinations, protocols, labels;
  Matrix<const float> bytes, durations;

  Index numbers;  ///< the first features are numbers, the rest categories
  Index benign;   ///< the label of the normal class
};

/// The samples that wait for a step. It lives on the device, so a replayed step finds its own batch.
struct FlowQueue {
  FlowColumns flows;
  Span<const Sample> samples;
  Index taken = 0;  ///< by the latest batch
};

/// Takes the first B * W samples off the queue, or all that are left, and cuts them into windows.
/// What remains of the batch is padding: zeros in floats, and `kNone` in indices.
struct TakeFlows {
  FlowQueue* queue;

  Matrix<float> positions;  ///< [B * W, features]

  /// [B * W] each
  Span<Index> labels;         ///< `kNone` where there is none
  Span<Index> attack_labels;  ///< the same, with 0 for benign and 1 for any attack
  Span<Index> sources, destinations, protocols;
  Span<float> volumes;  ///< bytes + duration

  /// [B] each
  Span<Index> lengths;
  Span<Index> window_labels;   ///< the commonest attack, and of equals the first; else the lowest label
  Span<float> window_weights;  ///< 1 / the number of real windows

  WEIR_ANYWHERE Index window() const { return positions.rows / lengths.size; }

  void check() const {
    require(lengths.size > 0 && positions.rows % lengths.size == 0, "cannot cut ", positions, " into ",
            lengths.size, " windows");
    for (const Index size :
         {labels.size, attack_labels.size, sources.size, destinations.size, protocols.size, volumes.size})
      require(size == positions.rows, "an array of ", size, " does not fit the flows ", positions);
    require(window_labels.size == lengths.size && window_weights.size == lengths.size, window_labels, " and ",
            window_weights, " do not fit ", lengths.size, " windows");
  }
};

}  // namespace weir::kernels
