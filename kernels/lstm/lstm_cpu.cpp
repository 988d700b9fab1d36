// A thread owns one direction of a few items, through all their steps. So the time loop has no barrier, and
// the direction's packed weight stays in that core's cache.

#include "kernels/lstm/lstm.h"

#include "kernels/portable.h"
// After the vocabulary:
#include "kernels/lstm/cell.h"
#include "kernels/matmul/panels.h"

WEIR_BEGIN_KERNELS

/// One thread's items.
struct Share {
  Index direction;
  Index first;
  Index count;
  Index longest;

  Matrix<float> of(const Matrices<float>& carried) const {
    return carried[direction].row_range(first, count);
  }
};

template <class Body>
void for_each_share(const BiLstm& k, const Body& body) {
  // Smaller shares than this reload the weight too often, and larger ones push it out of the cache.
  const Index items = std::clamp<Index>(ceil_div(k.items(), ceil_div(thread_count(), 2)), 4, 4 * kTileRows);
  const Index shares = ceil_div(k.items(), items);
  parallel_for(2 * shares, 1, [&](Index task, Index) {
    Share share{.direction = task / shares, .first = task % shares * items};
    share.count = std::min(items, k.items() - share.first);
    for (Index i = 0; i < share.count; ++i) {
      share.longest = std::max(share.longest, length_of(k.lengths, share.first + i, k.steps()));
    }
    body(share);
  });
}

WEIR_INLINE void fetch(const float* row, Lanes at) { __builtin_prefetch(row + at.column, 0, 2); }

WEIR_INLINE void fetch_gates(const BiLstm& k, const Cursor& cursor, Lanes at) {
  for (Index gate = 0; gate < 4; ++gate) fetch(cursor.row(k.gates) + gate * k.hidden(), at);
}

// Each item's rows are a step further on every time, which the processor cannot guess. So a step fetches what
// the next one touches.
WEIR_INLINE void fetch_next(const BiLstm& k, Cursor cursor, Lanes at) {
  if (++cursor.step >= cursor.length) return;
  fetch_gates(k, cursor, at);
  fetch(cursor.row(k.out), at);
  if (!k.cells) return;
  fetch(cursor.row(k.cells), at);
  fetch(cursor.row(k.previous), at);
}

WEIR_INLINE void fetch_next(const BiLstmBackward& k, Cursor cursor, Lanes at) {
  if (--cursor.step < 1 || cursor.is_padding()) return;
  fetch_gates(k.forward, cursor, at);
  fetch(cursor.row(k.forward.cells, 1), at);
  fetch(cursor.row(k.grad_out), at);
}

template <auto Step, class Kernel>
[[gnu::flatten]] void step_share(const Kernel kernel, const BiLstm& k, const Carries& carries,
                                 const Share& share, Index step) {  // NOLINT(performance-*)
  for (Index item = share.first; item < share.first + share.count; ++item) {
    const Cursor cursor(k, item, share.direction, step);
    const Carry carry = carries.of(cursor);
    sweep(0, k.hidden(), [&](Lanes at) {
      fetch_next(kernel, cursor, at);
      Step(kernel, cursor, carry, at);
    });
  }
}

inline void execute(Target, Stream stream, const BiLstm& k) {
  const PackedOperand weight(stream, {k.weight, true}, k.precision, k.packed_weight);
  const Scratch<float> memory(stream, Carries::size(k));
  const Carries carries(k, memory);
  for_each_share(k, [&](const Share& share) {
    for (Index step = 0; step < k.steps(); ++step) {
      if (step > 0 && step < share.longest) {
        multiply_block(
            {.a = share.of(carries.hidden), .b = weight[share.direction], .out = share.of(carries.gates)});
      }
      step_share<forward_step>(k, k, carries, share, step);
    }
  });
}

inline void execute(Target, Stream stream, const BiLstmBackward& k) {
  const BiLstm& f = k.forward;
  const PackedOperand weight(stream, {f.weight}, f.precision, nullptr);
  const Scratch<float> memory(stream, Carries::size(f));
  const Carries carries(f, memory);
  for_each_share(f, [&](const Share& share) {
    for (Index step = f.steps() - 1; step >= 0; --step) {
      step_share<backward_step>(k, f, carries, share, step);
      if (step > 0 && step < share.longest) {
        multiply_block(
            {.a = share.of(carries.gates), .b = weight[share.direction], .out = share.of(carries.hidden)});
      }
    }
  });
}

WEIR_END_KERNELS

WEIR_KERNEL(BiLstm)
WEIR_KERNEL(BiLstmBackward)
