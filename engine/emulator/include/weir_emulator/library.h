#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "weir_emulator/host.h"

// How a host body takes the place of a library's kernels.

namespace weir::emulator {

/// Memory that a library call touches. It must lie within one allocation.
struct Operand {
  const char* name;
  const void* data;
  std::size_t bytes;
  std::size_t alignment = 1;
};

template <class T>
Operand operand(const char* name, const T* data, std::size_t count) {
  return {name, data, count * sizeof(T), alignof(T)};
}

/// Runs or captures `body` as one launch on the stream.
cudaError_t launch_library_call(const char* name, cudaStream_t stream, std::vector<Operand> operands,
                                std::function<void()> body);

/// The same under CUB's protocol: null storage asks for its size, and other storage is checked and spoiled.
cudaError_t launch_with_storage(const char* name, void* storage, std::size_t& storage_bytes,
                                cudaStream_t stream, std::vector<Operand> operands,
                                std::function<void()> body);

/// Makes `diagnosis` the latest error.
cudaError_t refuse(cudaError_t code, const char* diagnosis);

}  // namespace weir::emulator
