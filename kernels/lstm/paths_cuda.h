#pragma once

#include "kernels/lstm/lstm.h"

// The GPU's paths through `BiLstm` and `BiLstmBackward`, from the general to the tuned. Each hands what it
// cannot do to the one before it. See docs/kernels/lstm.md.

namespace weir::kernels::gpu::lstm {

WEIR_ANYWHERE BiLstm forward_of(const BiLstm& k) { return k; }
WEIR_ANYWHERE BiLstm forward_of(const BiLstmBackward& k) { return k.forward; }

inline BiLstm for_device(BiLstm k) {
  k.packed_weight = nullptr;  // it lives on the host, and only the CPU reads it
  return k;
}
inline BiLstmBackward for_device(const BiLstmBackward& k) { return {for_device(k.forward), k.grad_out}; }

template <class Kernel>
void product_then_gates(Stream stream, const Kernel& kernel);

template <class Kernel>
void gates_in_epilogue(Stream stream, const Kernel& kernel);

template <class Kernel>
void persistent(Stream stream, const Kernel& kernel);

}  // namespace weir::kernels::gpu::lstm
