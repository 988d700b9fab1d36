// Large products are cuBLASLt's, with the bias and ReLU in its epilogue.

#include "engine/cuda/cublas.h"
#include "kernels/ladder.h"
#include "kernels/matmul/paths_cuda.h"
#include "kernels/portable.h"
#include "kernels/simt/bf16.h"

namespace weir::kernels::gpu::matmul {
namespace {

template <class In, class Out>
struct Product {
  Matrices<const In> a;
  bool a_transposed = false;
  Matrices<const In> b;
  bool b_transposed = false;
  Matrices<Out> out;
  Write write = Write::kAssign;
  Span<const Out> bias;
  Activation activation = Activation::kIdentity;

  WEIR_ANYWHERE Index depth() const { return a_transposed ? a.rows() : a.columns(); }
};

/// What the library has no algorithm for: the epilogue, or all of it. A thread owns one element.
template <class In, class Out>
struct Remainder {
  Product<In, Out> product;
  Index depth;

  Grid work() const { return {product.out.count * product.out.rows(), product.out.columns()}; }
};

template <class In, class Out>
WEIR_INLINE void compute(const Remainder<In, Out>& k, Index out_row, Lanes at) {
  const Product<In, Out>& p = k.product;
  const Index item = out_row / p.out.rows();
  const Index row = out_row % p.out.rows();
  Out& out = p.out[item](row, at.column);
  float sum = 0;
  for (Index i = 0; i < k.depth; ++i) {
    sum += widen(p.a_transposed ? p.a[item](i, row) : p.a[item](row, i)) *
           widen(p.b_transposed ? p.b[item](at.column, i) : p.b[item](i, at.column));
  }
  sum += (p.bias ? widen(p.bias[at.column]) : 0) + (p.write == Write::kAdd ? widen(out) : 0);
  narrow(out, p.activation == Activation::kRelu ? relu(sum) : sum);
}

template <class T>
cuda::LibraryMatrices describe(Matrices<T> m, bool transposed = false) {
  return {m.first.data, sizeof(T), m.rows(), m.columns(), m.first.stride, m.step, transposed};
}

template <class In, class Out>
void multiply(Stream stream, Product<In, Out> p) {
  if (p.out.count * p.out.first.size() == 0) return;
  Index depth = p.depth();
  if (depth > 0) {
    const cuda::LibraryProduct bare{
        describe(p.a, p.a_transposed), describe(p.b, p.b_transposed), describe(p.out), p.out.count, nullptr,
        p.write == Write::kAdd};
    cuda::LibraryProduct whole = bare;
    whole.bias = p.bias.data;
    whole.rectifies = p.activation == Activation::kRelu;
    if (cuda::try_multiply(stream, whole)) return;
    if (cuda::try_multiply(stream, bare)) {
      depth = 0;
      p.write = Write::kAdd;
    }
    PathLog::note(depth == 0 ? "matmul/own_epilogue" : "matmul/no_algorithm");
  }
  execute(Target{}, stream, Remainder<In, Out>{p, depth});
}

template <class In>
void multiply(Stream stream, const Matmul& k, Matrices<const In> a, Matrices<const In> b) {
  multiply<In, float>(stream, {a, k.a.transposed, b, k.b.transposed, k.out, k.write, k.bias, k.activation});
}

Bf16Matrices room_for(Stream stream, Matrices<const float> values) {
  return {stream, values.count, values.rows(), values.columns()};
}

/// With the zeros that end each row, which keep the library on its fastest kernels.
Matrices<const Bf16> padded(const Bf16Matrices& rounded) {
  Matrices<const Bf16> all = rounded.matrices();
  all.first.columns = all.first.stride;
  return all;
}

}  // namespace

void by_library(Stream stream, const Matmul& k) {
  if (!rounds(stream, k.precision)) {
    multiply(stream, k, k.a.values, k.b.values);
    return;
  }
  const Bf16Matrices a = k.rounded_a ? Bf16Matrices() : room_for(stream, k.a.values);
  const Bf16Matrices b = room_for(stream, k.b.values);
  round_operands(stream, {{{k.a.values}, a.matrices()}, {{k.b.values}, b.matrices()}});
  multiply<Bf16>(stream, k, k.rounded_a ? k.rounded_a : a.matrices(), b.matrices());
}

void by_library(Stream stream, const MatmulPair& k) {
  by_library(stream, k.first);
  by_library(stream, k.second);
}

// The weight is rounded beside x, and not kept from step to step: a captured graph would go on reading a kept
// copy after an update.
void by_library(Stream stream, const Linear& k) {
  if (!rounds(stream, k.precision) || !can_join(k) || k.out.size() == 0) {
    run_in_steps(stream, k);
    return;
  }
  RoundedOperands& rounded = *k.rounded;
  rounded.x = {stream, 1, k.out.rows, k.weight.columns};
  rounded.weight = room_for(stream, {k.weight});
  round_operands(stream, {{{k.parts}, rounded.x.matrices()},
                          {{Matrices<const float>{k.weight}}, rounded.weight.matrices()}});
  multiply<Bf16, float>(stream, {.a = padded(rounded.x),
                                 .b = padded(rounded.weight),
                                 .b_transposed = true,
                                 .out = {k.out},
                                 .bias = k.bias,
                                 .activation = k.activation});
}

void by_library(Stream stream, const LinearBackward& k) {
  const Linear& f = k.forward;
  RoundedOperands& rounded = *f.rounded;
  // The bias's gradient comes first here, so it must not be one that an earlier field has yet to assign.
  if (!rounded.x.matrix() || gradients_overlap(k)) {
    run_in_steps(stream, k);
    return;
  }
  rounded.grad_out = room_for(stream, {k.grad_out});
  const Matrices<Bf16> grad = rounded.grad_out.matrices();
  round_operands(stream, {{grad_before_activation(k), grad, k.grad_bias}});

  const auto write_gradient = [&](bool transposed, Matrix<const Bf16> right, const Gradient& to) {
    if (!to.values) return;
    multiply<Bf16, float>(
        stream, {.a = grad, .a_transposed = transposed, .b = {right}, .out = {to.values}, .write = to.write});
  };
  Index first = 0;
  for (std::size_t i = 0; i < f.parts.size(); first += f.parts[i++].columns)
    write_gradient(false, rounded.weight.matrix().column_range(first, f.parts[i].columns), k.grad_parts[i]);
  write_gradient(true, rounded.x.matrix(), k.grad_weight);
}

}  // namespace weir::kernels::gpu::matmul

WEIR_BEGIN_KERNELS

inline void execute(Target, Stream stream, const Bf16Linear& k) {
  matmul::multiply<Bf16, Bf16>(
      stream, {.a = {k.x}, .b = {k.weight}, .b_transposed = true, .out = {k.out}, .bias = k.bias});
}

WEIR_END_KERNELS

WEIR_KERNEL(Bf16Linear)
