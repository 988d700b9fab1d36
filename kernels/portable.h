// The vocabulary of a kernel that is written once for both devices. A CPU vector and a GPU warp are both a
// row of lanes that do the same thing to neighbouring columns, so `simd/simd.h` and `simt/simt.h` offer the
// same words:
//
//   Floats   a value in each lane: a vector on the CPU, and a thread's own float on a GPU
//   Lanes    which columns the lanes stand on; `at(row)` loads them, and `at.store(row, value)` stores them
//   Team     the lanes that share one task: they sweep rows together, and can sum across themselves
//   Crew     the teams that share one task: a block of warps on a GPU, and still one thread on the CPU
//
// A kernel with a `Grid` of work defines   compute(const Kernel&, Index row, Lanes at).
// A kernel with `Tasks` defines            compute(const Kernel&, Index task, Team team).
// A kernel with `CrewTasks` defines        compute(const Kernel&, Index task, Crew crew).
// One that lays out its own work defines   execute(Target, Stream, const Kernel&), for each device.
//
// There is no include guard: a source file is read again for each instruction set.

#ifdef HWY_TARGET_INCLUDE
#include "kernels/simd/simd.h"
#else
#include "kernels/simt/simt.h"
#endif

WEIR_BEGIN_KERNELS

WEIR_INLINE Floats relu(Floats x) { return select(x < 0.0F, 0.0F, x); }
WEIR_INLINE Floats sigmoid(Floats x) { return 1.0F / (1.0F + exp(-x)); }
WEIR_INLINE Floats tanh(Floats x) { return 2.0F * sigmoid(2.0F * x) - 1.0F; }

/// The larger of the two, or NaN if either is.
WEIR_INLINE Floats max(Floats a, Floats b) { return select(a > b, a, select(is_nan(a), a, b)); }

WEIR_INLINE void write(Write mode, Lanes at, float* row, Floats value) {
  at.store(row, mode == Write::kAdd ? at(row) + value : value);
}

WEIR_INLINE void add(Lanes at, float* row, Floats value) { write(Write::kAdd, at, row, value); }

WEIR_INLINE float dot(Team team, const float* a, const float* b, Index size) {
  return team.sum(size, [&](Lanes at) { return at(a) * at(b); });
}

/// out = softmax(logits), which may be the same row.
WEIR_INLINE void softmax_row(Team team, const float* logits, Index size, float* out) {
  const float top = team.max(size, [&](Lanes at) { return at(logits); });
  const float total = team.sum(size, [&](Lanes at) {
    const Floats weight = exp(at(logits) - top);
    at.store(out, weight);
    return weight;
  });
  team.each(size, [&](Lanes at) { at.store(out, at(out) / total); });
}

WEIR_END_KERNELS
