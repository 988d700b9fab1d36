#include <cublasLt.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "machine.h"
#include "weir_emulator/instructions.h"

using namespace weir::emulator;
using Size = std::int64_t;

struct cublasLtContext {};

/// A batch of column-major matrices, with their sizes as stored.
struct cublasLtMatrixLayoutOpaque_t {
  cudaDataType type;
  Size rows, columns, leading;
  std::int32_t count = 1;
  Size step = 0;

  std::size_t element_bytes() const { return type == CUDA_R_32F ? 4 : 2; }
  bool operator==(const cublasLtMatrixLayoutOpaque_t&) const = default;
};

struct cublasLtMatmulDescOpaque_t {
  std::int32_t a_operation = CUBLAS_OP_N;
  std::int32_t b_operation = CUBLAS_OP_N;
  std::uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;

  bool has(cublasLtEpilogue_t step) const { return (epilogue & step) != 0; }
};

struct cublasLtMatmulPreferenceOpaque_t {
  std::uint64_t workspace_bytes = 0;
  std::uint32_t reductions = 0;
  std::uint32_t alignments[4] = {256, 256, 256, 256};
};

namespace {

using Layout = cublasLtMatrixLayoutOpaque_t;

/// A layout as a product reads it.
struct Batch : Layout {
  const char* name;
  const void* data = nullptr;
  bool transposed = false;

  Size read_rows() const { return transposed ? columns : rows; }
  Size read_columns() const { return transposed ? rows : columns; }
  bool columns_start_on(std::size_t bytes, std::uint32_t promised) const {
    return promised % bytes == 0 && leading * element_bytes() % bytes == 0;
  }

  void check() const {
    demand(rows > 0 && columns > 0 && count > 0, cudaErrorInvalidValue, name, " is empty");
    demand(leading >= rows, cudaErrorInvalidValue, "the leading dimension of ", name, " is ", leading,
           ", but must be at least ", rows);
    demand(step >= 0, cudaErrorNotSupported, "the stride of ", name, " is negative");
  }

  Operand operand(std::size_t alignment) const {
    return {name, data, ((count - 1) * step + (columns - 1) * leading + rows) * element_bytes(),
            std::max(alignment, element_bytes())};
  }

  float load(const void* from, Size offset) const {
    if (type == CUDA_R_32F) return static_cast<const float*>(from)[offset];
    return std::bit_cast<float>(std::uint32_t{static_cast<const std::uint16_t*>(from)[offset]} << 16U);
  }

  void store(void* to, Size offset, float value) const {
    if (type == CUDA_R_32F) {
      static_cast<float*>(to)[offset] = value;
    } else {
      static_cast<std::uint16_t*>(to)[offset] = round_to_bf16(value);
    }
  }

  /// One matrix, after any transposition, as dense column-major floats.
  std::vector<float> unpack(Size index) const {
    std::vector<float> dense(rows * columns);
    for (Size column = 0; column < columns; ++column) {
      for (Size row = 0; row < rows; ++row) {
        dense[transposed ? row * columns + column : column * rows + row] =
            load(data, index * step + column * leading + row);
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
  /// Fails unless the descriptions agree, and name types that the manual's table lists.
  Product(const CardFacts& card, const cublasLtMatmulDescOpaque_t& how, const Layout& left,
          const Layout& right, const Layout& before, const Layout& after)
      : operation(how),
        a{left, "A", nullptr, how.a_operation == CUBLAS_OP_T},
        b{right, "B", nullptr, how.b_operation == CUBLAS_OP_T},
        d{after, "D"} {
    for (const Batch& batch : {a, b, d}) batch.check();
    demand(before == after, cudaErrorInvalidValue, "C and D have different layouts");
    demand(a.read_rows() == d.rows && b.read_columns() == d.columns && a.read_columns() == b.read_rows() &&
               a.count == d.count && b.count == d.count,
           cudaErrorInvalidValue, "the sizes of A, B and D do not agree");
    demand(d.count == 1 || d.step >= d.rows, cudaErrorInvalidValue, "the matrices of D overlap");
    demand(a.type == b.type && (a.type == CUDA_R_16BF || d.type == CUDA_R_32F), cudaErrorNotSupported,
           "this combination of types is not supported");
    demand(a.type == CUDA_R_32F || card.major >= 8, cudaErrorNotSupported, "the ", card.name,
           " has no bf16 products");
  }

  void run(float alpha, float beta, void* out) const {
    std::vector<float> sums(d.rows);
    const Size depth = a.read_columns();
    for (Size index = 0; index < d.count; ++index) {
      const std::vector<float> left = a.unpack(index);
      const std::vector<float> right = b.unpack(index);
      for (Size column = 0; column < d.columns; ++column) {
        multiply_column(left.data(), right.data() + column * depth, d.rows, depth, sums.data());
        for (Size i = 0; i < d.rows; ++i) {
          const Size at = index * d.step + column * d.leading + i;
          float value = alpha * sums[i] + (beta == 0 ? 0 : beta * d.load(out, at));
          if (operation.has(CUBLASLT_EPILOGUE_BIAS)) value += d.load(operation.bias, i);
          d.store(out, at, operation.has(CUBLASLT_EPILOGUE_RELU) ? std::max(value, 0.0F) : value);
        }
      }
    }
  }

  cublasLtMatmulDescOpaque_t operation;
  Batch a, b, d;
};

cublasStatus_t status_of(cudaError_t error) {
  if (error == cudaSuccess) return CUBLAS_STATUS_SUCCESS;
  cudaGetLastError();  // cuBLASLt reports through its status alone.
  if (error == cudaErrorInvalidValue) return CUBLAS_STATUS_INVALID_VALUE;
  return error == cudaErrorNotSupported ? CUBLAS_STATUS_NOT_SUPPORTED : CUBLAS_STATUS_EXECUTION_FAILED;
}

template <class T>
cublasStatus_t assign(T& attribute, const void* value, std::size_t bytes) {
  if (bytes != sizeof(T)) {
    return status_of(refuse(cudaErrorInvalidValue,
                            text("the attribute takes ", sizeof(T), " bytes, not ", bytes).c_str()));
  }
  std::memcpy(static_cast<void*>(&attribute), value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t create(T** made, const T& value = {}) {
  *made = new T(value);
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t destroy(T* made) {
  delete made;
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  return status_of(runtime_call(__func__, [&](Machine& device) {
    device.refuse_during_capture("creating a cuBLASLt handle");
    create(handle);
  }));
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
  return status_of(runtime_call(__func__, [&](Machine& device) {
    device.refuse_during_capture("destroying a cuBLASLt handle");
    destroy(handle);
  }));
}

const char* cublasLtGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_SUCCESS ? "success" : latest_diagnosis();
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          std::uint64_t rows, std::uint64_t columns, std::int64_t leading) {
  return create(layout, {type, static_cast<Size>(rows), static_cast<Size>(columns), leading});
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attribute, const void* value,
                                                std::size_t bytes) {
  return attribute == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT ? assign(layout->count, value, bytes)
                                                         : assign(layout->step, value, bytes);
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) { return destroy(layout); }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation, cublasComputeType_t,
                                        cudaDataType_t scale) {
  if (scale != CUDA_R_32F) return status_of(refuse(cudaErrorNotSupported, "fp32 sums take fp32 scales"));
  return create(operation);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                                              cublasLtMatmulDescAttributes_t attribute, const void* value,
                                              std::size_t bytes) {
  if (attribute == CUBLASLT_MATMUL_DESC_BIAS_POINTER) return assign(operation->bias, value, bytes);
  if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE) return assign(operation->epilogue, value, bytes);
  return assign(attribute == CUBLASLT_MATMUL_DESC_TRANSA ? operation->a_operation : operation->b_operation,
                value, bytes);
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) { return destroy(operation); }

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return create(preference);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* value, std::size_t bytes) {
  if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
    return assign(preference->workspace_bytes, value, bytes);
  if (attribute == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK)
    return assign(preference->reductions, value, bytes);
  return assign(preference->alignments[attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES], value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return destroy(preference);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[], int* found) {
  return status_of(runtime_call(__func__, [&](const Machine& device) {
    *found = 0;
    demand(handle && wanted > 0, cudaErrorInvalidValue, "the handle is null, or no algorithm is wanted");
    const Product product(device.card(), *operation, *a, *b, *c, *d);
    const auto& promised = preference->alignments;
    demand(operation->epilogue == CUBLASLT_EPILOGUE_DEFAULT || product.d.columns_start_on(16, promised[3]),
           cudaErrorNotSupported, "no algorithm has an epilogue for this D");
    demand(product.a.columns_start_on(4, promised[0]) && product.b.columns_start_on(4, promised[1]),
           cudaErrorNotSupported, "no algorithm reads this A and B");
    const std::size_t workspace = std::min<std::size_t>(preference->workspace_bytes, 1024);
    results[(*found)++] = {
        {{promised[0], promised[1], promised[2], promised[3]}, workspace}, workspace, CUBLAS_STATUS_SUCCESS};
  }));
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
                              cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              std::size_t workspace_bytes, cudaStream_t stream) {
  std::optional<Product> product;
  const cudaError_t error = runtime_call(__func__, [&](const Machine& device) {
    demand(handle && algorithm && c == d, cudaErrorInvalidValue,
           "the handle or the algorithm is null, or C is not D");
    demand(workspace_bytes >= algorithm->workspace_bytes, cudaErrorInvalidValue, "the algorithm needs ",
           algorithm->workspace_bytes, " bytes of workspace, not ", workspace_bytes);
    product.emplace(device.card(), *operation, *a_layout, *b_layout, *c_layout, *d_layout);
  });
  if (error != cudaSuccess) return status_of(error);

  product->a.data = a;
  product->b.data = b;
  product->d.data = d;
  const std::size_t element = d_layout->element_bytes();
  const auto& alignments = algorithm->alignments;
  return status_of(launch_library_call(
      __func__, stream,
      {product->a.operand(alignments[0]),
       product->b.operand(alignments[1]),
       product->d.operand(std::max(alignments[2], alignments[3])),
       {"the bias", operation->bias, operation->has(CUBLASLT_EPILOGUE_BIAS) ? d_layout->rows * element : 0,
        element},
       {"the workspace", workspace, workspace_bytes, 256}},
      [=, scale = *static_cast<const float*>(alpha), kept = *static_cast<const float*>(beta)] {
        std::fill_n(static_cast<unsigned char*>(workspace), workspace_bytes, 0xFF);
        product->run(scale, kept, d);
      }));
}
