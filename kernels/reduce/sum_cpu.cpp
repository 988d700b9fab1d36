#include "kernels/reduce/reduce.h"

#include "kernels/portable.h"
// After the vocabulary:
#include "kernels/reduce/levels.h"

WEIR_BEGIN_KERNELS

inline void execute(Target, Stream stream, const Sum& k) {
  AlongNumbers::fits(k) ? sum_in_levels<AlongNumbers>(stream, k) : sum_in_levels<DownColumns>(stream, k);
}

WEIR_END_KERNELS

WEIR_KERNEL(Sum)
