// For kernels that are bound by their activations. A GPU's exact division branches, so that one must end
// before the next begins. These take its approximate instructions, and the usual ones on the CPU.
//
// There is no include guard: this follows `kernels/portable.h`, once for each instruction set.

WEIR_BEGIN_KERNELS

#ifdef __CUDA_ARCH__

/// Within 2 + 1.2 |x| units in the last place.
WEIR_INLINE float quick_exp(float x) { return __expf(x); }

/// Within 2 units in the last place, and zero from 2^126 up.
WEIR_INLINE float quick_inverse(float x) { return __fdividef(1, x); }

#else

WEIR_INLINE Floats quick_exp(Floats x) { return exp(x); }
WEIR_INLINE Floats quick_inverse(Floats x) { return 1.0F / x; }

#endif

WEIR_INLINE Floats quick_sigmoid(Floats x) { return quick_inverse(1.0F + quick_exp(-x)); }
WEIR_INLINE Floats quick_tanh(Floats x) { return 2.0F * quick_sigmoid(2.0F * x) - 1.0F; }

WEIR_END_KERNELS
