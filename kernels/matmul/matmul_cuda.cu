// Products on a GPU are cuBLAS's. It counts by columns, where a row-major matrix reads as its own transpose,
// so out = a b is asked of it as out' = b' a'.

#include "engine/backend.h"
#include "engine/cuda/cublas.h"
#include "kernels/matmul/matmul.h"
#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

/// What `out` holds before the product is added: the bias or zeros, on top of its old contents if they count.
struct StartProduct {
  Matrices<float> out;
  Span<const float> bias;
  Write write;

  Grid work() const { return {out.count * out.rows(), out.columns()}; }
};

WEIR_INLINE void compute(const StartProduct& k, Index row, Lanes at) {
  write(k.write, at, k.out[row / k.out.rows()].row(row % k.out.rows()), k.bias ? at(k.bias.data) : 0.0F);
}

inline int as_int(Index size) {
  require(size <= INT32_MAX, "cuBLAS takes sizes up to ", INT32_MAX, ", not ", size);
  return static_cast<int>(size);
}

inline cublasOperation_t operation(const Operand& operand) {
  return operand.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

inline void multiply(Stream stream, const Matmul& k) {
  const bool started = k.bias || k.a.columns() == 0;
  if (started) execute(Target{}, stream, StartProduct{k.out, k.bias, k.write});
  if (k.out.count * k.out.first.size() * k.a.columns() == 0) return;

  const float alpha = 1;
  const float beta = started || k.write == Write::kAdd ? 1 : 0;
  const Matrices<const float>& a = k.a.values;
  const Matrices<const float>& b = k.b.values;
  const cuda::Cublas& blas = cuda::cublas();
  blas.check(
      blas.gemm(blas.handle, operation(k.b), operation(k.a),                                   //
                as_int(k.out.columns()), as_int(k.out.rows()), as_int(k.a.columns()), &alpha,  //
                b.first.data, CUDA_R_32F, as_int(b.first.stride), b.step,                      //
                a.first.data, CUDA_R_32F, as_int(a.first.stride), a.step, &beta,               //
                k.out.first.data, CUDA_R_32F, as_int(k.out.first.stride), k.out.step, as_int(k.out.count),
                k.precision == Precision::kBf16 && stream.backend().has_bf16() ? CUBLAS_COMPUTE_32F_FAST_16BF
                                                                               : CUBLAS_COMPUTE_32F,
                CUBLAS_GEMM_DEFAULT));
}

struct Rectify {
  Matrices<float> out;
  Grid work() const { return {out.count * out.rows(), out.columns()}; }
};

WEIR_INLINE void compute(const Rectify& k, Index row, Lanes at) {
  float* values = k.out[row / k.out.rows()].row(row % k.out.rows());
  at.store(values, relu(at(values)));
}

inline void execute(Target, Stream stream, const Matmul& k) {
  multiply(stream, k);
  if (k.activation == Activation::kRelu) execute(Target{}, stream, Rectify{k.out});
}

WEIR_END_KERNELS

WEIR_KERNEL(Matmul)
