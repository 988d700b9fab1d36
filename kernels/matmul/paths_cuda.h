#pragma once

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "engine/backend.h"
#include "kernels/matmul/joined_cuda.h"
#include "kernels/matmul/linear.h"

// The GPU's two ways through a product. See docs/kernels/matmul.md.

namespace weir::kernels::gpu::matmul {

inline bool rounds(Stream stream, Precision precision) {
  return precision == Precision::kBf16 && stream.backend().has_bf16();
}

/// Whether a product of [count, m, k] and [count, k, n] is done sooner in one launch than by the library.
bool is_small(Index count, Index m, Index k, Index n, bool rounded);

// Weir's own kernel, on the operands as they lie.
void in_one_launch(Stream stream, const Matmul& k);
void in_one_launch(Stream stream, const MatmulPair& k);
void in_one_launch(Stream stream, const Linear& k);
void in_one_launch(Stream stream, const LinearBackward& k);

// cuBLASLt, after a launch that rounds the operands if they are to be bf16.
void by_library(Stream stream, const Matmul& k);
void by_library(Stream stream, const MatmulPair& k);
void by_library(Stream stream, const Linear& k);
void by_library(Stream stream, const LinearBackward& k);

/// Whether there is room to join the layer's parts, and a column of ones.
inline bool can_join(const Linear& k) { return k.parts.size() < Joined<float>::kMostParts; }

/// Whether two gradients are one tensor's, and so cannot be written at once.
inline bool gradients_overlap(const LinearBackward& k) {
  std::vector<const float*> starts{k.grad_weight.values.data, k.grad_bias.values.data};
  for (const Gradient& part : k.grad_parts) starts.push_back(part.values.data);
  return std::ranges::any_of(
      starts, [&](const float* start) { return start != nullptr && std::ranges::count(starts, start) > 1; });
}

/// The gradient before the activation.
inline Source grad_before_activation(const LinearBackward& k) {
  return {Matrices<const float>{k.grad_out},
          k.forward.activation == Activation::kRelu ? k.forward.out : Matrix<float>()};
}

/// out = source in bf16. The rest of each of its rows, up to a multiple of 8, becomes zeros.
struct Rounding {
  Source source;
  Matrices<Bf16> out;
  Gradient column_sums;  ///< optional: [1, columns], of one matrix, before it is rounded
};

/// One or two, in one launch.
void round_operands(Stream stream, std::initializer_list<Rounding> roundings);

}  // namespace weir::kernels::gpu::matmul
