#include "autograd/parameters.h"

#include <algorithm>
#include <cmath>

namespace weir {
namespace {

Index padded_size(const Parameter& parameter) {
  return round_up(parameter.shape.count(), kAlignment / sizeof(float));
}

}  // namespace

Initializer constant(float value) {
  return [value](std::span<float> values, RandomKey) { std::ranges::fill(values, value); };
}

Initializer xavier_uniform(Index fan_in, Index fan_out) {
  const float bound = std::sqrt(6.0F / static_cast<float>(fan_in + fan_out));
  return [bound](std::span<float> values, RandomKey key) {
    for (Index i = 0; i < std::ssize(values); ++i) values[i] = bound * (2 * key.uniform(i) - 1);
  };
}

Parameters::Parameters(Stream stream, Precision precision, RandomKey key)
    : precision_(precision), key_(key), step_(Tensor::zeros(stream, {1}, DType::kIndex)) {}

const Parameter& Parameters::declare(std::string name, const Shape& shape, Initializer initializer) {
  require(!values_, "the parameter ", name, " comes after the model was allocated");
  require(std::ranges::find(parameters_, name, &Parameter::name) == parameters_.end(),
          "two parameters are named ", name);
  parameters_.push_back({std::move(name), shape, std::move(initializer), precision_});
  return parameters_.back();
}

void Parameters::allocate() {
  allocate([this](const Parameter& parameter, std::span<float> values) {
    parameter.initializer(values, key_.fork(parameter.name));
  });
}

void Parameters::allocate(const std::function<void(const Parameter&, std::span<float>)>& source) {
  Index size = 0;
  for (const Parameter& parameter : parameters_) size += padded_size(parameter);
  values_ = Tensor::zeros(stream(), {size});
  gradients_ = Tensor::zeros(stream(), {size});

  Index offset = 0;
  for (Parameter& parameter : parameters_) {
    const Index count = parameter.shape.count();
    parameter.value = values_.column_range(offset, count).view(parameter.shape);
    parameter.gradient = gradients_.column_range(offset, count).view(parameter.shape);
    offset += padded_size(parameter);
    const Tensor host = stream().is_cpu() ? parameter.value : Tensor::empty(Stream(), {count});
    const std::span<float> values(host.span().data, count);
    source(parameter, values);
    if (!stream().is_cpu()) parameter.value.upload(values);
  }
  values_changed();
}

void Parameters::watch(Tape& tape) {
  require(!!values_, "the parameters have not been allocated");
  for (Parameter& parameter : parameters_) tape.watch(parameter.value, parameter.gradient);
}

void Parameters::values_changed() {
  for (Parameter& parameter : parameters_) parameter.packed = {};
}

}  // namespace weir
