#pragma once

#include "engine/stream.h"

// cuBLASLt, which is loaded on first use: linking it would add 120 ms and 240 MB to every start, GPU or not.

namespace weir::cuda {

/// Row-major matrices of fp32 or bf16 values, with their sizes as stored.
struct LibraryMatrices {
  const void* data;
  Index element_bytes;  ///< 4 or 2
  Index rows;
  Index columns;
  Index stride;
  Index step;
  bool transposed = false;
};

/// out[i] = a[i] b[i] + bias, or out[i] += that; and then ReLU, if it rectifies. Sums are fp32, and are taken
/// in the same order on every run. No size may be zero.
struct LibraryProduct {
  LibraryMatrices a;
  LibraryMatrices b;  ///< of a's type
  LibraryMatrices out;
  Index count = 1;
  const void* bias = nullptr;  ///< of out's type
  bool adds = false;
  bool rectifies = false;
};

/// Launches the product, or returns false if the library has no algorithm for it. It may be captured.
[[nodiscard]] bool try_multiply(Stream stream, const LibraryProduct& product);

}  // namespace weir::cuda
