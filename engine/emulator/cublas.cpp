#include <cublas_v2.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "machine.h"
#include "weir_emulator/instructions.h"

using namespace weir::emulator;

struct cublasContext {
  cudaStream_t stream = nullptr;
  Operand workspace{"the workspace", nullptr, 0, 256};
};

namespace {

using Size = std::int64_t;

float as_bf16(float value) { return std::bit_cast<float>(std::uint32_t{round_to_bf16(value)} << 16U); }

/// A batch of column-major matrices, each `rows` x `columns` after any transposition.
struct Batch {
  const char* name;
  const void* data;
  cudaDataType type;
  bool transposed;
  Size rows, columns, leading, step;

  Size stored_rows() const { return transposed ? columns : rows; }
  Size stored_columns() const { return transposed ? rows : columns; }

  void check() const {
    demand(leading >= std::max<Size>(1, stored_rows()), cudaErrorInvalidValue, "the leading dimension of ",
           name, " is ", leading, ", but must be at least ", std::max<Size>(1, stored_rows()));
    demand(step >= 0, cudaErrorNotSupported, "the stride of ", name, " is negative");
  }

  Operand operand(Size count) const {
    const std::size_t element = type == CUDA_R_32F ? 4 : 2;
    const Size span = (count - 1) * step + (stored_columns() - 1) * leading + stored_rows();
    return {name, data, rows * columns == 0 ? 0 : span * element, element};
  }

  float element(Size offset) const {
    if (type == CUDA_R_32F) return static_cast<const float*>(data)[offset];
    return std::bit_cast<float>(std::uint32_t{static_cast<const std::uint16_t*>(data)[offset]} << 16);
  }

  /// One matrix as dense column-major floats.
  std::vector<float> unpack(Size index, bool rounded) const {
    std::vector<float> dense(rows * columns);
    for (Size column = 0; column < columns; ++column) {
      for (Size row = 0; row < rows; ++row) {
        const float value =
            element(index * step + (transposed ? row * leading + column : column * leading + row));
        dense[column * rows + row] = rounded ? as_bf16(value) : value;
      }
    }
    return dense;
  }
};

/// sums = a x, for a dense column-major `a`. Four columns at a time save loads and stores of the sums.
void multiply_column(const float* __restrict a, const float* __restrict x, Size rows, Size depth,
                     float* __restrict sums) {
  std::fill_n(sums, rows, 0.0F);
  Size k = 0;
  for (; k + 4 <= depth; k += 4, a += 4 * rows) {
    for (Size i = 0; i < rows; ++i) {
      sums[i] +=
          (a[i] * x[k] + a[rows + i] * x[k + 1]) + (a[2 * rows + i] * x[k + 2] + a[3 * rows + i] * x[k + 3]);
    }
  }
  for (; k < depth; ++k, a += rows) {
    for (Size i = 0; i < rows; ++i) sums[i] += a[i] * x[k];
  }
}

struct Product {
  Batch a, b, c;
  float* out;
  float alpha, beta;
  Size count;
  bool rounded;

  void check(const CardFacts& card) const {
    demand(c.rows >= 0 && c.columns >= 0 && a.columns >= 0 && count >= 0, cudaErrorInvalidValue,
           "a size is negative");
    for (const Batch& batch : {a, b, c}) batch.check();
    demand(a.type == b.type && c.type == CUDA_R_32F && (!rounded || a.type == CUDA_R_32F),
           cudaErrorNotSupported, "this combination of types is not supported");
    demand(a.type == CUDA_R_32F || card.major >= 8, cudaErrorNotSupported, "the ", card.name,
           " has no bf16 products");
    demand(count <= 1 || c.rows * c.columns == 0 || c.step >= c.rows, cudaErrorInvalidValue,
           "the matrices of C overlap");
  }

  void operator()() const {
    std::vector<float> sums(c.rows);
    for (Size index = 0; index < count; ++index) {
      const std::vector<float> left = a.unpack(index, rounded);
      const std::vector<float> right = b.unpack(index, rounded);
      for (Size column = 0; column < c.columns; ++column) {
        multiply_column(left.data(), right.data() + column * b.rows, c.rows, b.rows, sums.data());
        float* to = out + index * c.step + column * c.leading;
        for (Size i = 0; i < c.rows; ++i) to[i] = alpha * sums[i] + (beta == 0 ? 0 : beta * to[i]);
      }
    }
  }
};

cublasStatus_t status_of(cudaError_t error) {
  if (error == cudaSuccess) return CUBLAS_STATUS_SUCCESS;
  cudaGetLastError();  // cuBLAS reports through its status alone.
  if (error == cudaErrorInvalidValue) return CUBLAS_STATUS_INVALID_VALUE;
  return error == cudaErrorNotSupported ? CUBLAS_STATUS_NOT_SUPPORTED : CUBLAS_STATUS_EXECUTION_FAILED;
}

template <class Body>
cublasStatus_t handle_call(const char* name, cublasHandle_t handle, Body body) {
  return status_of(runtime_call(name, [&](Machine& device) {
    demand(handle, cudaErrorInvalidValue, "the handle is null");
    body(device);
  }));
}

}  // namespace

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  return status_of(runtime_call(__func__, [&](Machine& device) {
    device.refuse_during_capture("creating a cuBLAS handle");
    *handle = new cublasContext;
  }));
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  return handle_call(__func__, handle, [&](Machine& device) {
    device.refuse_during_capture("destroying a cuBLAS handle");
    delete handle;
  });
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  // As in cuBLAS, this also forgets the workspace.
  return handle_call(__func__, handle, [&](Machine&) { *handle = {.stream = stream}; });
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void* workspace, std::size_t bytes) {
  return handle_call(__func__, handle, [&](const Machine& device) {
    Operand chosen = handle->workspace;
    chosen.data = workspace;
    chosen.bytes = bytes;
    device.memory.check_operand(chosen);
    handle->workspace = chosen;
  });
}

const char* cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_SUCCESS ? "success" : latest_diagnosis();
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t a_operation,
                                          cublasOperation_t b_operation, int m, int n, int k,
                                          const void* alpha, const void* a, cudaDataType a_type,
                                          int a_leading, long long a_step, const void* b, cudaDataType b_type,
                                          int b_leading, long long b_step, const void* beta, void* c,
                                          cudaDataType c_type, int c_leading, long long c_step, int count,
                                          cublasComputeType_t compute, cublasGemmAlgo_t) {
  const Product product{.a = {"A", a, a_type, a_operation == CUBLAS_OP_T, m, k, a_leading, a_step},
                        .b = {"B", b, b_type, b_operation == CUBLAS_OP_T, k, n, b_leading, b_step},
                        .c = {"C", c, c_type, false, m, n, c_leading, c_step},
                        .out = static_cast<float*>(c),
                        .alpha = *static_cast<const float*>(alpha),
                        .beta = *static_cast<const float*>(beta),
                        .count = count,
                        .rounded = compute == CUBLAS_COMPUTE_32F_FAST_16BF};
  const cublasStatus_t status =
      handle_call(__func__, handle, [&](const Machine& device) { product.check(device.card()); });
  if (status != CUBLAS_STATUS_SUCCESS || m == 0 || n == 0 || count == 0) return status;
  return status_of(launch_library_call(
      __func__, handle->stream,
      {product.a.operand(count), product.b.operand(count), product.c.operand(count), handle->workspace},
      product));
}
