#pragma once

#include "engine/random.h"
#include "engine/tensor.h"

namespace weir {

// Shapes broadcast as in NumPy.
Tensor operator+(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& a, const Tensor& b);
Tensor operator*(const Tensor& a, const Tensor& b);
Tensor operator/(const Tensor& a, const Tensor& b);
Tensor operator+(const Tensor& x, float shift);
Tensor operator*(float scale, const Tensor& x);

Tensor relu(const Tensor& x);
Tensor elu(const Tensor& x);
Tensor sigmoid(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor log(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor rsqrt(const Tensor& x);
Tensor clamp_min(const Tensor& x, float floor);

/// A contiguous copy of x, stretched to `shape`.
Tensor expand(const Tensor& x, const Shape& shape);

/// Zeroes a share `rate` of x, and scales the rest to keep the mean. `step` holds one index, and each of its
/// values gives another mask.
Tensor dropout(const Tensor& x, float rate, RandomKey key, const Tensor& step);

/// Ones, with a share `rate` of zeros where `dropout` would put them.
Tensor random_mask(const Shape& shape, float rate, RandomKey key, const Tensor& step);

/// to = from, outside any tape. It is how a replayed step hands out a result.
void assign(const Tensor& to, const Tensor& from);

}  // namespace weir
