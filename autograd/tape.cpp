#include "autograd/tape.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "kernels/elementwise/elementwise.h"

namespace weir {
namespace {

thread_local Tape* recording = nullptr;
std::atomic<Index> tapes_made = 0;

}  // namespace

Tape::Tape() : id_(tapes_made++), outer_(std::exchange(recording, this)) {}
Tape::~Tape() { recording = outer_; }

NoGrad::NoGrad() : paused_(std::exchange(recording, nullptr)) {}
NoGrad::~NoGrad() { recording = paused_; }

void Tape::watch(Tensor& value, const Tensor& gradient) {
  require(value.shape() == gradient.shape() && value.stream() == gradient.stream(), "the gradient ",
          gradient.shape(), " on ", gradient.stream().device(), " does not fit ", value.shape(), " on ",
          value.stream().device());
  value.slot = {id_, std::ssize(gradients_)};
  gradients_.push_back(gradient);
}

void Tape::backward(const Tensor& loss) {
  require(loss.count() == 1, "a loss must be one number, not ", loss.shape());
  require(follows(loss), "the loss does not depend on anything that this tape watches");
  const NoGrad pause;

  // The loss's own gradient is 1. A kernel adds it, since a captured step cannot copy from the host.
  Tensor& seed = gradients_[loss.slot.number];
  if (!seed) seed = loss.new_zeros({1});
  run(loss.stream(), kernels::Unary<kernels::Affine>{{.shift = 1}, seed.matrix(), seed.matrix()});

  for (; !nodes_.empty(); nodes_.pop_back()) {
    const Node& node = nodes_.back();
    if (std::ranges::none_of(node.outputs, [&](const Variable& output) { return !!gradients_[output.slot]; }))
      continue;
    Backward pass(*this, node);
    node.backward(pass);
    for (const Variable& output : node.outputs) gradients_[output.slot] = {};
  }
  gradients_.clear();
  id_ = tapes_made++;  // the graph is spent
}

Backward::Destination Backward::open(const Tape::Variable& variable) {
  Tensor& gradient = tape_.gradients_.at(variable.slot);
  if (gradient) return {gradient.view(variable.shape), kernels::Write::kAdd};
  gradient = Tensor::empty(stream(), variable.shape);
  return {gradient, kernels::Write::kAssign};
}

bool Backward::try_to_hand_over(std::size_t input, const Tensor& gradient) {
  const Tape::Variable& to = node_.inputs.at(input);
  if (!wants(input) || tape_.gradients_[to.slot] || to.shape.count() != gradient.count()) return false;
  tape_.gradients_[to.slot] = gradient;
  return true;
}

Tensor Backward::zeroed(const Tape::Variable& variable) {
  const auto [gradient, write] = open(variable);
  if (write == kernels::Write::kAssign) gradient.set_zero();
  return gradient;
}

bool is_recorded(const std::vector<Tensor>& inputs) {
  return recording != nullptr &&
         std::ranges::any_of(inputs, [](const Tensor& input) { return recording->follows(input); });
}

void record(const std::vector<Tensor>& inputs, std::initializer_list<Tensor*> outputs,
            std::function<void(Backward&)> backward) {
  if (!is_recorded(inputs)) return;
  Tape& tape = *recording;
  Tape::Node node{.stream = inputs.front().stream(), .backward = std::move(backward)};
  for (const Tensor& input : inputs)
    node.inputs.push_back({tape.follows(input) ? input.slot.number : kNone, input.shape()});
  for (Tensor* output : outputs) {
    output->slot = {tape.id_, std::ssize(tape.gradients_)};
    tape.gradients_.emplace_back();
    node.outputs.push_back({output->slot.number, output->shape()});
  }
  tape.nodes_.push_back(std::move(node));
}

}  // namespace weir
