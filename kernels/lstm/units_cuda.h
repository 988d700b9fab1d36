#pragma once

// What a thread of the tensor-core paths does between products. In each group, warp w owns item w, and lane l
// owns unit l of the block's slice, so a warp's loads and stores coalesce. A step comes in four pieces, which
// lets a kernel keep global memory out of the way of the recurrence:
//
//   load      reads the step's inputs into registers
//   update    does the maths, given the block's 8 tile sums, or null on the first step
//   publish   writes the slice's share of the next product's operand
//   store     writes the step's outputs
//
// Include it after `kernels/lstm/cell.h`.

#include "kernels/lstm/tiles_cuda.h"

namespace weir::kernels::gpu::lstm {

/// Which unit of which item a thread owns. One past the last item or unit touches no tensor, and publishes
/// zeros.
struct Seat {
  Cursor cursor;
  bool exists;

  WEIR_INLINE void take_seat(const BiLstm& k, int groups, int group) {
    const Index item = (team() / 2 * groups + group) * kGroupItems + warp();
    exists = item < k.items() && at().column < k.hidden();
    cursor = Cursor(k, exists ? item : 0, direction(), 0);
  }

  WEIR_INLINE static Lanes at() { return {slice() * kSliceUnits + lane()}; }
  WEIR_INLINE bool is_active() const { return exists && !cursor.is_padding(); }
};

template <class Kernel>
struct Unit;

template <>
struct Unit<BiLstm> : Seat {
  static constexpr int kSliceColumns = kSliceUnits;  ///< of the operand, which is the state

  State carried;
  Gates gates;
  float hidden_before = 0;

  WEIR_INLINE static int first_column(int part) { return part / 4 * kTileColumns; }

  WEIR_INLINE void load(const BiLstm& k, Index turn) {
    cursor.step = turn;
    if (is_active()) gates = Gates::load(at(), cursor.row(k.gates), k.hidden());
  }

  WEIR_INLINE void update(const TileSums* sums) {
    if (!is_active()) return;
    const auto gate = [&](int number) {
      return sums[number](warp(), lane()) + sums[4 + number](warp(), lane());
    };
    gates = activate(gates, sums == nullptr ? Gates{} : Gates{gate(0), gate(1), gate(2), gate(3)});
    hidden_before = carried.hidden;
    carried = next_state(gates, carried.cell);
  }

  WEIR_INLINE void publish(Bf16* columns) const { columns[lane()] = to_bf16(carried.hidden); }

  WEIR_INLINE void store(const BiLstm& k) const {
    if (is_active()) {
      store_step(k, cursor, at(), gates, hidden_before, carried);
    } else if (exists) {
      store_padding(k, cursor, at());
    }
  }
};

/// An item's padding comes first here, and leaves every gradient zero.
template <>
struct Unit<BiLstmBackward> : Seat {
  static constexpr int kSliceColumns = 4 * kSliceUnits;  ///< of the operand, which is the gates' gradient

  State carried;
  SavedStep saved;
  Gates grad_gates;

  WEIR_INLINE static int first_column(int part) { return part * kTileColumns; }

  WEIR_INLINE void load(const BiLstmBackward& k, Index turn) {
    cursor.step = k.forward.steps() - 1 - turn;
    if (is_active()) saved = SavedStep::load(k, cursor, at());
  }

  WEIR_INLINE void update(const TileSums* sums) {
    grad_gates = {};
    if (!is_active()) return;
    carried.hidden = 0;
    if (sums != nullptr) {
#pragma unroll
      for (int part = 0; part < kParts; ++part) carried.hidden += sums[part](warp(), lane());
    }
    grad_gates = saved.differentiate(carried);
  }

  WEIR_INLINE void publish(Bf16* columns) const {
    columns[lane()] = to_bf16(grad_gates.input);
    columns[kSliceUnits + lane()] = to_bf16(grad_gates.forget);
    columns[2 * kSliceUnits + lane()] = to_bf16(grad_gates.candidate);
    columns[3 * kSliceUnits + lane()] = to_bf16(grad_gates.output);
  }

  WEIR_INLINE void store(const BiLstmBackward& k) const {
    if (exists) grad_gates.store(at(), cursor.row(k.forward.gates), k.forward.hidden());
  }
};

}  // namespace weir::kernels::gpu::lstm
