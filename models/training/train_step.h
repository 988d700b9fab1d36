#pragma once

#include "autograd/adam.h"
#include "engine/step_graph.h"
#include "models/scoring/cross_check.h"

namespace weir {

/// One step of training: a batch, its loss, the gradients and an update. A GPU replays it as one CUDA graph.
class TrainStep {
 public:
  struct Options {
    Index windows;
    Index total_steps;                 ///< over which the learning rate falls to 0
    std::vector<float> class_weights;  ///< [classes]
    Index epoch_steps = 1;             ///< the more there are, the weaker the stem's lasso
    bool replay = true;                ///< if false, every step launches its own kernels
    double memory_share = 0.5;         ///< of a GPU's free memory, for the flows; more stream through it
  };

  /// The flows must outlive it, unchanged.
  TrainStep(Detector& detector, const EncodedFlows& flows, const Options& options);

  /// Queues the samples of many steps, in place of any that are left. They must outlive those steps.
  void start(std::span<const Sample> samples) { batch_.feed.start(flows_, samples); }

  /// Trains on the next `capacity` samples, and returns how many there were: with none left, it does nothing.
  /// A GPU may still be at work when it returns.
  Index run();

  /// Fails if a GPU's loss or gradients on the first batch of these are not the CPU's. It changes nothing.
  void check(std::span<const Sample> samples) const;

  /// The sum of the losses since the last call.
  double take_loss();

  /// All that steps change, apart from their count: the weights, Adam's moments and that sum.
  std::vector<Tensor> buffers() const {
    return {detector_.parameters->values(), adam_.means(), adam_.squares(), loss_sum_};
  }

  Index capacity() const { return batch_.capacity(); }

 private:
  void step();

  Detector& detector_;
  const EncodedFlows& flows_;
  Options options_;
  FlowBatch batch_;
  Tensor class_weights_;
  Tensor loss_sum_;
  Adam adam_;
  StepGraph graph_;
};

/// The training loss of a batch. Its gradients are added to the parameters'.
Tensor backpropagate(Detector& detector, const FlowBatch& batch, const Tensor& class_weights);

/// The same from zero gradients, with each result named.
std::vector<Result> loss_and_gradients(Detector& detector, const FlowBatch& batch,
                                       const Tensor& class_weights);

}  // namespace weir
