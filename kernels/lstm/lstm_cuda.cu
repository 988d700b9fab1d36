// Each step is two launches that serve both directions: one batched cuBLAS product, and one kernel in which a
// thread owns one hidden unit of one item and does all four of its gates.

#include "kernels/lstm/lstm.h"

#include "kernels/portable.h"
// After the vocabulary:
#include "kernels/lstm/cell.h"

WEIR_BEGIN_KERNELS

struct ForwardGates : BiLstm {
  Carries carries;
  Index step;
  Grid work() const { return {2 * items(), hidden()}; }
};

WEIR_INLINE void compute(const ForwardGates& k, Index row, Lanes at) {
  const Cursor cursor(k, row / 2, row % 2, k.step);
  forward_step(k, cursor, k.carries.of(cursor), at);
}

struct BackwardGates : BiLstmBackward {
  Carries carries;
  Index step;
  Grid work() const { return {2 * forward.items(), forward.hidden()}; }
};

WEIR_INLINE void compute(const BackwardGates& k, Index row, Lanes at) {
  const Cursor cursor(k.forward, row / 2, row % 2, k.step);
  backward_step(k, cursor, k.carries.of(cursor), at);
}

inline BiLstm for_device(BiLstm k) {
  k.packed_weight = nullptr;  // it lives on the host, and only the CPU reads it
  return k;
}

inline void execute(Target, Stream stream, const BiLstm& k) {
  const Scratch<float> memory(stream, Carries::size(k));
  const Carries carries(k, memory);
  for (Index step = 0; step < k.steps(); ++step) {
    if (step > 0)
      run(stream,
          Matmul{
              .a = {carries.hidden}, .b = {k.weight, true}, .out = carries.gates, .precision = k.precision});
    execute(Target{}, stream, ForwardGates{for_device(k), carries, step});
  }
}

inline void execute(Target, Stream stream, const BiLstmBackward& k) {
  const BiLstm& f = k.forward;
  const Scratch<float> memory(stream, Carries::size(f));
  const Carries carries(f, memory);
  for (Index step = f.steps() - 1; step >= 0; --step) {
    execute(Target{}, stream, BackwardGates{{for_device(f), k.grad_out}, carries, step});
    if (step > 0)
      run(stream,
          Matmul{.a = {carries.gates}, .b = {f.weight}, .out = carries.hidden, .precision = f.precision});
  }
}

WEIR_END_KERNELS

WEIR_KERNEL(BiLstm)
WEIR_KERNEL(BiLstmBackward)
