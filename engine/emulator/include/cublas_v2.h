#pragma once

#include <cstddef>

#include "weir_emulator/host.h"

// The emulator's stand-in for the toolkit's header of this name.

#define CUBLAS_VER_MAJOR 13  // NOLINT(modernize-macro-to-enum): callers test it in the preprocessor

enum cublasStatus_t {
  CUBLAS_STATUS_SUCCESS = 0,
  CUBLAS_STATUS_INVALID_VALUE = 7,
  CUBLAS_STATUS_EXECUTION_FAILED = 13,
  CUBLAS_STATUS_NOT_SUPPORTED = 15,
};
enum cublasOperation_t { CUBLAS_OP_N = 0, CUBLAS_OP_T = 1 };
enum cublasComputeType_t { CUBLAS_COMPUTE_32F = 68, CUBLAS_COMPUTE_32F_FAST_16BF = 75 };
enum cublasGemmAlgo_t { CUBLAS_GEMM_DEFAULT = -1 };
enum cudaDataType { CUDA_R_32F = 0, CUDA_R_16BF = 14 };
using cudaDataType_t = cudaDataType;
using cublasHandle_t = struct cublasContext*;

extern "C" {

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle);
cublasStatus_t cublasDestroy_v2(cublasHandle_t handle);
cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream);
cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void* workspace, std::size_t bytes);

/// For the latest error, the emulator's whole diagnosis.
const char* cublasGetStatusString(cublasStatus_t status);

/// c[i] = alpha op(a[i]) op(b[i]) + beta c[i], all column-major. `alpha` and `beta` are floats on the host.
cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t a_operation,
                                          cublasOperation_t b_operation, int m, int n, int k,
                                          const void* alpha, const void* a, cudaDataType a_type,
                                          int a_leading, long long a_step, const void* b, cudaDataType b_type,
                                          int b_leading, long long b_step, const void* beta, void* c,
                                          cudaDataType c_type, int c_leading, long long c_step, int count,
                                          cublasComputeType_t compute, cublasGemmAlgo_t algorithm);
}
