#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#include "weir_emulator/device.h"
#include "weir_emulator/host.h"

enum cudaLaunchAttributeID { cudaLaunchAttributeClusterDimension = 4 };

struct cudaLaunchAttribute {
  cudaLaunchAttributeID id;
  struct {
    uint3 clusterDim;
  } val;
};

struct cudaLaunchConfig_t {
  dim3 gridDim;
  dim3 blockDim;
  std::size_t dynamicSmemBytes;
  cudaStream_t stream;
  cudaLaunchAttribute* attrs;
  unsigned numAttrs;
};

enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8 };

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value);

template <class... Parameters>
cudaError_t cudaFuncSetAttribute(void (*kernel)(Parameters...), cudaFuncAttribute attribute, int value) {
  return cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel), attribute, value);
}

struct cudaFuncAttributes {
  int ptxVersion;
};

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel);

template <class... Parameters>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, void (*kernel)(Parameters...)) {
  return cudaFuncGetAttributes(attributes, reinterpret_cast<const void*>(kernel));
}

cudaError_t cudaOccupancyMaxActiveClusters(int* count, const void* kernel, const cudaLaunchConfig_t* config);

template <class... Parameters>
cudaError_t cudaOccupancyMaxActiveClusters(int* count, void (*kernel)(Parameters...),
                                           const cudaLaunchConfig_t* config) {
  return cudaOccupancyMaxActiveClusters(count, reinterpret_cast<const void*>(kernel), config);
}

namespace weir::emulator {

/// A kernel with its arguments.
struct KernelCall {
  const void* kernel = nullptr;
  std::function<void()> run_thread;
  std::size_t parameter_bytes = 0;
  std::vector<std::uintptr_t> words;  ///< Every part of an argument that could be a pointer.

  template <class T>
  void describe(T argument) {
    constexpr std::size_t kBytes = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer
    parameter_bytes = (parameter_bytes + alignof(T) - 1) / alignof(T) * alignof(T) + kBytes;
    if constexpr (alignof(T) >= alignof(void*)) {
#if __has_builtin(__builtin_clear_padding)
      // Padding may hold half of a stale pointer.
      if constexpr (std::is_trivially_copyable_v<T>) __builtin_clear_padding(&argument);
#endif
      add_words(static_cast<const void*>(&argument), kBytes);
    }
  }
  void add_words(const void* argument, std::size_t bytes);
};

cudaError_t launch_kernel(const cudaLaunchConfig_t& config, KernelCall call);

}  // namespace weir::emulator

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments&&... arguments) {
  return [&](Parameters... values) {
    weir::emulator::KernelCall call{reinterpret_cast<const void*>(kernel), [=] { kernel(values...); }, 0, {}};
    (call.describe(values), ...);
    return weir::emulator::launch_kernel(*config, std::move(call));
  }(std::forward<Arguments>(arguments)...);
}
