#pragma once

#include <cuda_runtime.h>

#include "engine/error.h"
#include "engine/stream.h"

namespace weir::cuda {

inline void check(cudaError_t status, const char* action) {
  if (status != cudaSuccess) fail("CUDA could not ", action, ": ", cudaGetErrorString(status));
}

cudaStream_t native(Stream stream);

/// The shared memory that any kernel may use without asking.
inline constexpr Index kPlainSharedBytes = 48 * 1024;

struct LaunchShape {
  Index blocks;
  int threads;
  Index shared_bytes = 0;
};

/// Stands for `kernel<<<...>>>(arguments...)`, which only nvcc can read. An empty grid launches nothing.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), LaunchShape shape, Stream stream, const Arguments&... arguments) {
  if (shape.blocks == 0) return;
  require(shape.blocks <= INT32_MAX, "a grid of ", shape.blocks, " blocks is too large");
  if (shape.shared_bytes > kPlainSharedBytes) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(shape.shared_bytes)),
          "give a kernel its shared memory");
  }
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(shape.blocks));
  config.blockDim = dim3(shape.threads);
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = native(stream);
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
}

}  // namespace weir::cuda
