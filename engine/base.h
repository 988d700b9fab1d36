#pragma once

#include <cstdint>

/// Marks a small function that both host code and CUDA kernels call.
#ifdef __CUDACC__
#define WEIR_ANYWHERE __host__ __device__ __forceinline__
#else
#define WEIR_ANYWHERE [[gnu::always_inline]] inline
#endif

namespace weir {

/// Every size, offset and position.
using Index = std::int64_t;

/// An index that points nowhere: a padding row, or a flow without a label.
inline constexpr Index kNone = -1;

WEIR_ANYWHERE constexpr Index ceil_div(Index value, Index step) { return (value + step - 1) / step; }
WEIR_ANYWHERE constexpr Index round_up(Index value, Index step) { return ceil_div(value, step) * step; }

}  // namespace weir
