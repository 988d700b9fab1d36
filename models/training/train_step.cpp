#include "models/training/train_step.h"

#include "autograd/ops.h"

namespace weir {

Tensor backpropagate(Detector& detector, const FlowBatch& batch, const Tensor& class_weights) {
  Tape tape;
  detector.parameters->watch(tape);
  detector.parameters->training = true;
  Tensor loss = detector.model->loss(batch, [&](const Tensor& logits, const Tensor& labels) {
    return focal_loss(logits, labels, detector.recipe.training.focal_gamma, class_weights);
  });
  tape.backward(loss);
  return loss;
}

std::vector<Result> loss_and_gradients(Detector& detector, const FlowBatch& batch,
                                       const Tensor& class_weights) {
  detector.parameters->gradients().set_zero();
  std::vector<Result> results{{"the loss", backpropagate(detector, batch, class_weights)}};
  for (const Parameter& parameter : detector.parameters->all())
    results.push_back({"the gradient of " + parameter.name, parameter.gradient});
  return results;
}

TrainStep::TrainStep(Detector& detector, const Options& options)
    : detector_(detector),
      options_(options),
      batch_(detector.new_batch(options.windows)),
      class_weights_(
          Tensor::from(detector.placement.stream, {detector.classes.size()}, options.class_weights)),
      loss_sum_(class_weights_.new_zeros({})),
      adam_(*detector.parameters, {.learning_rate = detector.recipe.training.learning_rate,
                                   .cosine_steps = options.total_steps,
                                   .weight_decay = detector.recipe.training.weight_decay}),
      graph_(detector.placement.stream, [this] { step(); }) {}

void TrainStep::step() {
  assign(loss_sum_, loss_sum_ + backpropagate(detector_, batch_, class_weights_));
  adam_.step();
}

void TrainStep::run(const EncodedFlows& flows, std::span<const Sample> samples) {
  batch_.load(flows, samples);
  options_.replay ? graph_.run() : step();
}

void TrainStep::check(const EncodedFlows& flows, std::span<const Sample> samples) const {
  const Tensor weights_on_cpu = class_weights_.to(Stream());
  check_against_cpu(detector_, flows, samples, options_.windows, [&](Detector& copy, const FlowBatch& batch) {
    return loss_and_gradients(copy, batch, copy.placement.stream.is_cpu() ? weights_on_cpu : class_weights_);
  });
}

double TrainStep::take_loss() {
  const float total = loss_sum_.item();
  loss_sum_.set_zero();
  return total;
}

}  // namespace weir
