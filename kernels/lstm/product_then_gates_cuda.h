#pragma once

// Rung one, for any size, precision and card. Each step is two launches that serve both directions: one
// batched product, and one kernel in which a thread owns one hidden unit of one item and does all four
// of its gates. Include it after `kernels/lstm/cell.h`.

#include "kernels/ladder.h"
#include "kernels/lstm/paths_cuda.h"

namespace weir::kernels::gpu::lstm {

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

inline void run_steps(Stream stream, const BiLstm& k, const Carries& carries) {
  for (Index step = 0; step < k.steps(); ++step) {
    if (step > 0)
      run(stream,
          Matmul{
              .a = {carries.hidden}, .b = {k.weight, true}, .out = carries.gates, .precision = k.precision});
    execute(Target{}, stream, ForwardGates{k, carries, step});
  }
}

inline void run_steps(Stream stream, const BiLstmBackward& k, const Carries& carries) {
  const BiLstm& f = k.forward;
  for (Index step = f.steps() - 1; step >= 0; --step) {
    execute(Target{}, stream, BackwardGates{k, carries, step});
    if (step > 0)
      run(stream,
          Matmul{.a = {carries.gates}, .b = {f.weight}, .out = carries.hidden, .precision = f.precision});
  }
}

template <class Kernel>
void product_then_gates(Stream stream, const Kernel& kernel) {
  PathLog::note("lstm/product_then_gates");
  const Scratch<float> memory(stream, Carries::size(forward_of(kernel)));
  run_steps(stream, for_device(kernel), Carries(forward_of(kernel), memory));
}

}  // namespace weir::kernels::gpu::lstm
