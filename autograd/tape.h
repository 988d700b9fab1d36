#pragma once

#include <functional>
#include <span>
#include <vector>

#include "engine/tensor.h"
#include "kernels/kernel.h"

namespace weir {

class Backward;

/// While a tape lives, it records each op of this thread that reads a watched tensor, or a result of one.
class Tape {
 public:
  Tape();
  ~Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  /// `backward` will add the gradient of `value` to `gradient`.
  void watch(Tensor& value, const Tensor& gradient);

  /// Runs the recorded ops in reverse from a loss of one number, and frees each one's tensors as it goes.
  void backward(const Tensor& loss);

  bool follows(const Tensor& tensor) const { return tensor.slot.tape == id_; }

 private:
  friend class Backward;
  friend void record(const std::vector<Tensor>&, std::initializer_list<Tensor*>,
                     std::function<void(Backward&)>);

  struct Variable {
    Index slot;  // kNone if the tape does not follow it
    Shape shape;
  };
  struct Node {
    Stream stream;
    std::vector<Variable> inputs;
    std::vector<Variable> outputs;
    std::function<void(Backward&)> backward;
  };

  Index id_;
  Tape* outer_;
  std::vector<Node> nodes_;
  std::vector<Tensor> gradients_;  // by slot; absent until something flows into it
};

/// While it lives, no op of this thread is recorded.
class NoGrad {
 public:
  NoGrad();
  ~NoGrad();
  NoGrad(const NoGrad&) = delete;
  NoGrad& operator=(const NoGrad&) = delete;

 private:
  Tape* paused_;
};

/// What an op's backward sees: the gradients of its outputs, and where to add those of its inputs.
class Backward {
 public:
  Backward(Tape& tape, const Tape::Node& node) : tape_(tape), node_(node) {}

  Stream stream() const { return node_.stream; }

  Tensor output(std::size_t number = 0) { return zeroed(node_.outputs.at(number)); }

  bool wants(std::size_t number) const { return node_.inputs.at(number).slot != kNone; }

  /// Absent if nobody wants it.
  Tensor input(std::size_t number) { return wants(number) ? zeroed(node_.inputs[number]) : Tensor(); }

  struct Destination {
    Tensor gradient;
    kernels::Write write;
  };

  /// For a kernel that writes every element: the first one to do so assigns, which saves zeroing.
  Destination destination(std::size_t number) { return open(node_.inputs.at(number)); }

  /// Makes a contiguous tensor the input's gradient, with no copy, if they are of one size and nothing has
  /// reached the input yet. Later ops may then change it.
  bool try_to_hand_over(std::size_t input, const Tensor& gradient);

 private:
  Destination open(const Tape::Variable& variable);
  Tensor zeroed(const Tape::Variable& variable);

  Tape& tape_;
  const Tape::Node& node_;
};

/// Whether an op with these inputs will be recorded, and so must save what its backward needs.
bool is_recorded(const std::vector<Tensor>& inputs);

/// Records an op whose forward has just run. The closure's captures are all that is kept for its backward.
void record(const std::vector<Tensor>& inputs, std::initializer_list<Tensor*> outputs,
            std::function<void(Backward&)> backward);

}  // namespace weir
