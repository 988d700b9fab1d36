#pragma once

#include "kernels/kernel.h"

namespace weir::bench {

/// Keeps each thread's vector units busy with products of ones that never leave the registers. CPU only.
struct MultiplyAdds {
  Index steps;
  Precision precision;
  Span<float> terms;  ///< [tasks]: the sum of all of a task's products in one step, which is their number
};

}  // namespace weir::bench
