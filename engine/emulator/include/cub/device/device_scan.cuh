#pragma once

#include <concepts>
#include <numeric>

#include "weir_emulator/library.h"

// The emulator's stand-in for CUB's header of this name.

namespace cub {

struct DeviceScan {
  template <std::integral In, std::integral Out, std::integral Count>
  static cudaError_t ExclusiveSum(void* storage, std::size_t& storage_bytes, const In* in, Out* out,
                                  Count count, cudaStream_t stream = nullptr) {
    using weir::emulator::operand;
    return weir::emulator::launch_with_storage(
        "cub::DeviceScan::ExclusiveSum", storage, storage_bytes, stream,
        {operand("the input", in, count), operand("the output", out, count)},
        [=] { std::exclusive_scan(in, in + count, out, In{}); });
  }
};

}  // namespace cub
