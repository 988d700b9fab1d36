#pragma once

#include <cublas_v2.h>

#include "engine/stream.h"

namespace weir::cuda {

/// The type of `cublasGemmStridedBatchedEx`, whose name is overloaded in C++.
using GemmFunction = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int m, int n, int k,
                                    const void* alpha, const void* a, cudaDataType, int lda, long long step_a,
                                    const void* b, cudaDataType, int ldb, long long step_b, const void* beta,
                                    void* c, cudaDataType, int ldc, long long step_c, int count,
                                    cublasComputeType_t, cublasGemmAlgo_t);

/// cuBLAS, bound to the GPU's stream and to a workspace of its own, so that it allocates nothing in a
/// capture.
struct Cublas {
  cublasHandle_t handle;
  GemmFunction* gemm;
  const char* (*describe)(cublasStatus_t);

  void check(cublasStatus_t status) const;
};

/// Loads the library on first use: linking it would add 120 ms and 240 MB to every start, GPU or not.
const Cublas& cublas();

}  // namespace weir::cuda
