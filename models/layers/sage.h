#pragma once

#include <optional>

#include "models/layers/sequence.h"

namespace weir {

enum class Aggregator { kMean, kMax, kLstm };

/// Who each flow's neighbours are: all of them for the mean and the maximum, and a sample for the LSTM.
struct Neighbourhood {
  struct Sample {
    Groups drawn;    ///< [flows * K] flows
    Tensor counts;   ///< [flows]: K, or 0 for a flow without neighbours
    Tensor senders;  ///< [flows, 1], optional
  };

  std::optional<FlowRelation> relation;
  std::optional<Sample> sample;

  /// With the flows silenced whose entry of [flows, 1] is 0.
  Neighbourhood with_senders(const Tensor& senders) const;
};

/// GraphSAGE: ReLU(Linear(own row || a summary of the neighbours' rows)).
class SageConv {
 public:
  SageConv(const Module& module, Index in, Index out, Aggregator aggregator);

  Tensor operator()(const Tensor& x, const Neighbourhood& neighbours) const;

  /// From a summary that is already made.
  Tensor update(const Tensor& x, const Tensor& summary) const {
    return linear_({x, summary}, Activation::kRelu);
  }

  /// The LSTM's summary of `rows`, [flows * K, in]: the last state of each direction.
  Tensor read_sample(const Tensor& rows, const Tensor& counts) const;

  Reduce reduce() const { return reduce_; }

 private:
  Reduce reduce_;
  std::optional<BiLstm> lstm_;
  Linear linear_;
};

}  // namespace weir
