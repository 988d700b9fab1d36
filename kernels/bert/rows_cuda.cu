// The steps between the products, on bf16 activations. Memory bounds them, so a thread moves 8 neighbours in
// each load or store of 16 bytes, and nothing is read twice.
//
//                 block    warp                   thread
//   GELU          8 rows   256 columns of a row   8 of them
//   layer norm    4 rows   a row                  8 of every 256 columns, in registers up to column 1,024

#include "kernels/bert/bert.h"
#include "kernels/portable.h"
#include "kernels/simt/bf16.h"
// After the vocabulary:
#include "kernels/bert/gelu.h"

WEIR_BEGIN_KERNELS

namespace {

constexpr int kWarpColumns = 8 * kWarpSize;
constexpr int kGeluRows = kBlockThreads / kWarpSize;
constexpr int kNormRows = 4;
constexpr int kHeldPieces = 4;

/// With zeros past the end.
WEIR_INLINE Eight load_parameter(Span<const float> values, int column) {
  if (column + 8 <= values.size && starts_on_16_bytes(values.data)) return Eight::load(values.data + column);
  Eight eight;
#pragma unroll
  for (int i = 0; i < 8; ++i) eight.values[i] = column + i < values.size ? values[column + i] : 0;
  return eight;
}

__global__ void __launch_bounds__(kBlockThreads)
    bias_gelu(const __grid_constant__ BiasGelu<Bf16> k, unsigned strips) {
  const Index row = Index{blockIdx.x / strips} * kGeluRows + warp();
  const int column = blockIdx.x % strips * kWarpColumns + 8 * lane();
  if (row >= k.x.rows || column >= k.x.columns) return;
  Eight x = Eight::load(&k.x(row, column));
  const Eight bias = load_parameter(k.bias, column);
#pragma unroll
  for (int i = 0; i < 8; ++i) x.values[i] = gelu(x.values[i] + bias.values[i]);
  x.store(&k.out(row, column));
}

__global__ void __launch_bounds__(kNormRows* kWarpSize)
    add_layer_norm(const __grid_constant__ AddLayerNorm<Bf16> k) {
  const Index row = Index{blockIdx.x} * kNormRows + warp();
  if (row >= k.out.rows) return;
  const int width = static_cast<int>(k.out.columns);
  const Bf16* x = k.x.row(row);
  const Bf16* other = k.other.row(row);
  const auto load_sum = [&](int column) {
    Eight sum = Eight::load(x + column);
    const Eight added = Eight::load(other + column);
    const Eight bias = load_parameter(k.bias, column);
#pragma unroll
    for (int i = 0; i < 8; ++i) sum.values[i] += bias.values[i] + added.values[i];
    return sum;
  };

  Eight held[kHeldPieces] = {};
  const auto column_of = [](int piece) { return piece * kWarpColumns + 8 * lane(); };
#pragma unroll
  for (int piece = 0; piece < kHeldPieces; ++piece) {
    if (column_of(piece) < width) held[piece] = load_sum(column_of(piece));
  }
  const auto each_piece = [&](const auto& body) {
#pragma unroll
    for (int piece = 0; piece < kHeldPieces; ++piece) {
      if (column_of(piece) < width) body(column_of(piece), held[piece]);
    }
    for (int column = column_of(kHeldPieces); column < width; column += kWarpColumns)
      body(column, load_sum(column));
  };
  const auto mean_of = [&](const auto& term) {
    float total = 0;
    each_piece([&](int column, const Eight& sum) {
#pragma unroll
      for (int i = 0; i < 8; ++i) total += column + i < width ? term(sum.values[i]) : 0;
    });
    return across_warp(total, [](float a, float b) { return a + b; }) / width;
  };

  const float mean = mean_of([](float value) { return value; });
  const float factor =
      rsqrtf(mean_of([&](float value) { return (value - mean) * (value - mean); }) + k.epsilon);
  each_piece([&](int column, Eight sum) {
    const Eight scale = load_parameter(k.scale, column);
    const Eight shift = load_parameter(k.shift, column);
#pragma unroll
    for (int i = 0; i < 8; ++i)
      sum.values[i] = (sum.values[i] - mean) * factor * scale.values[i] + shift.values[i];
    sum.store(&k.out(row, column));
  });
}

}  // namespace

inline void execute(Target, Stream stream, const BiasGelu<Bf16>& k) {
  const Index strips = ceil_div(k.x.columns, kWarpColumns);
  launch(bias_gelu, {ceil_div(k.x.rows, kGeluRows) * strips, kBlockThreads}, stream, k,
         static_cast<unsigned>(strips));
}

inline void execute(Target, Stream stream, const AddLayerNorm<Bf16>& k) {
  launch(add_layer_norm, {ceil_div(k.out.rows, kNormRows), kNormRows * kWarpSize}, stream, k);
}

WEIR_INLINE void compute(const SequenceMeans& k, Index sequence, Lanes at) {
  const Index first = k.offsets[sequence];
  const Index length = k.offsets[sequence + 1] - first;
  float total = 0;
#pragma unroll 16
  for (Index token = 0; token < length; ++token) total += widen(k.x(first + token, at.column));
  k.out(sequence, at.column) = length == 0 ? 0 : total / static_cast<float>(length);
}

WEIR_END_KERNELS

WEIR_KERNEL(BiasGelu<weir::kernels::Bf16>)
WEIR_KERNEL(AddLayerNorm<weir::kernels::Bf16>)
WEIR_KERNEL(SequenceMeans)
