#pragma once

#include <deque>
#include <functional>
#include <span>
#include <string>

#include "autograd/tape.h"
#include "engine/random.h"
#include "kernels/matmul/matmul.h"

namespace weir {

/// The right side of a product, with the precision that it is used in and its packed copy, if it keeps one.
struct Weight {
  Weight(Tensor tensor, Precision rounding = Precision::kFp32, kernels::PackedWeight* copy = nullptr)
      : value(std::move(tensor)), precision(rounding), packed(copy) {}

  Weight view(const Shape& shape) const { return {value.view(shape), precision, packed}; }

  Tensor value;
  Precision precision;
  kernels::PackedWeight* packed;
};

/// Writes a parameter's first values.
using Initializer = std::function<void(std::span<float> values, RandomKey key)>;

Initializer constant(float value);
Initializer xavier_uniform(Index fan_in, Index fan_out);

/// A named tensor that training changes. Its value and gradient are views of its model's flat buffers.
struct Parameter {
  std::string name;
  Shape shape;
  Initializer initializer;
  Precision precision;
  Tensor value;
  Tensor gradient;
  mutable kernels::PackedWeight packed;

  operator const Tensor&() const { return value; }
  operator Weight() const { return {value, precision, &packed}; }
};

/// All that a model learns. Layers declare parameters through a `Module`, and then `allocate` lays them out
/// in one flat buffer, so that an optimiser is one kernel.
class Parameters {
 public:
  Parameters(Stream stream, Precision precision, RandomKey key);
  Parameters(const Parameters&) = delete;
  Parameters& operator=(const Parameters&) = delete;

  const Parameter& declare(std::string name, const Shape& shape, Initializer initializer);

  /// Gives each parameter its memory and first values, which depend only on the key and its name.
  void allocate();

  /// The same with the values that `source` writes, such as stored ones.
  void allocate(const std::function<void(const Parameter&, std::span<float> values)>& source);

  void watch(Tape& tape);

  /// Must follow any change to the values, since it drops their packed copies.
  void values_changed();

  const std::deque<Parameter>& all() const { return parameters_; }
  const Tensor& values() const { return values_; }
  const Tensor& gradients() const { return gradients_; }
  Stream stream() const { return step_.stream(); }
  RandomKey key() const { return key_; }

  /// [1]: how many updates there have been. It lives on the device, and drives the schedule and dropout.
  const Tensor& step() const { return step_; }

  /// Whether layers such as dropout behave as in training.
  bool training = false;

 private:
  Precision precision_;
  RandomKey key_;
  std::deque<Parameter> parameters_;  // a deque, since layers keep references
  Tensor values_;
  Tensor gradients_;
  Tensor step_;
};

/// A place in a model's tree of names, which a layer is built at. `module / "lstm"` is a place below it.
class Module {
 public:
  Module(Parameters& parameters) : parameters_(&parameters) {}

  Module operator/(std::string_view name) const {
    Module child = *this;
    child.prefix_ += join(name, ".");
    return child;
  }

  const Parameter& parameter(std::string_view name, const Shape& shape, Initializer initializer) const {
    return parameters_->declare(join(prefix_, name), shape, std::move(initializer));
  }

  const Parameters& model() const { return *parameters_; }
  RandomKey key() const { return parameters_->key().fork(prefix_); }

 private:
  Parameters* parameters_;
  std::string prefix_;
};

}  // namespace weir
