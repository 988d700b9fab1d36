#pragma once

#include "autograd/adam.h"
#include "engine/step_graph.h"
#include "models/scoring/cross_check.h"

namespace weir {

/// One step of training: the loss, its gradients and an update. On a GPU it replays as one CUDA graph.
class TrainStep {
 public:
  struct Options {
    Index windows;
    Index total_steps;                 ///< over which the learning rate falls to 0
    std::vector<float> class_weights;  ///< [classes]
    bool replay = true;                ///< if false, every step launches its own kernels
  };

  TrainStep(Detector& detector, const Options& options);

  /// Trains on up to `capacity` samples. A GPU may still be at work when it returns.
  void run(const EncodedFlows& flows, std::span<const Sample> samples);

  /// Fails if a GPU's loss or gradients on these samples are not the CPU's. It changes nothing.
  void check(const EncodedFlows& flows, std::span<const Sample> samples) const;

  /// The sum of the losses since the last call.
  double take_loss();

  Index capacity() const { return batch_.capacity(); }

 private:
  void step();

  Detector& detector_;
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
