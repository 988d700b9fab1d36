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

inline int card_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, 0), "describe the GPU");
  return value;
}

/// The most shared memory that a block can have on this card.
inline Index max_shared_bytes() { return card_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin); }

/// What the code that this card would run was compiled for: 80 for sm_80. It may be older than the card.
template <class... Parameters>
int architecture(void (*kernel)(Parameters...)) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel), "describe a kernel");
  return attributes.ptxVersion;
}

struct LaunchShape {
  Index blocks;
  int threads;
  Index shared_bytes = 0;
  int cluster_blocks = 1;  ///< more than one needs sm_90
};

/// Allows the kernel its shared memory, and gives `use` the runtime's description of the launch.
template <class Kernel, class Use>
void with_config(Kernel kernel, LaunchShape shape, Stream stream, const Use& use) {
  require(shape.blocks <= INT32_MAX, "a grid of ", shape.blocks, " blocks is too large");
  if (shape.shared_bytes > kPlainSharedBytes) {
    // It asks for all of it, since a live graph may need more than this launch.
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(max_shared_bytes())),
          "give a kernel its shared memory");
  }
  cudaLaunchAttribute cluster{};
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim = {static_cast<unsigned>(shape.cluster_blocks), 1, 1};
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(shape.blocks));
  config.blockDim = dim3(shape.threads);
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = native(stream);
  config.attrs = &cluster;
  config.numAttrs = shape.cluster_blocks > 1 ? 1 : 0;
  use(config);
}

/// Stands for `kernel<<<...>>>(arguments...)`, which only nvcc can read. An empty grid launches nothing.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), LaunchShape shape, Stream stream, const Arguments&... arguments) {
  if (shape.blocks == 0) return;
  with_config(kernel, shape, stream, [&](const cudaLaunchConfig_t& config) {
    check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
  });
}

/// How many such clusters the card can run at once. A small slice of a card may have room for none.
template <class... Parameters>
int resident_clusters(void (*kernel)(Parameters...), LaunchShape shape, Stream stream) {
  int count = 0;
  with_config(kernel, shape, stream, [&](const cudaLaunchConfig_t& config) {
    check(cudaOccupancyMaxActiveClusters(&count, kernel, &config), "count the clusters that fit");
  });
  return count;
}

}  // namespace weir::cuda
