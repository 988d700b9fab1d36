// One LSTM step for lanes that stand on hidden units, on either device. Include it once, after
// `kernels/portable.h`.

#include "kernels/quick_math.h"

WEIR_BEGIN_KERNELS

/// One item in one direction, `step` steps from where that direction starts.
struct Cursor {
  Index item;
  Index direction;
  Index step;
  Index length;

  Cursor() = default;
  WEIR_INLINE Cursor(const BiLstm& k, Index item_number, Index direction_number, Index step_number)
      : item(item_number),
        direction(direction_number),
        step(step_number),
        length(length_of(k.lengths, item, k.steps())) {}

  WEIR_INLINE bool is_padding() const { return step >= length; }

  /// This direction's half of the row for this step, or for the one `back` steps before it.
  template <class T>
  WEIR_INLINE T* row(const Matrices<T>& rows, Index back = 0) const {
    const Index time = direction == 0 || is_padding() ? step - back : length - 1 - (step - back);
    return rows[item].row(time) + direction * (rows.columns() / 2);
  }
};

/// A unit's four gates, or their gradients.
struct Gates {
  Floats input = 0.0F;
  Floats forget = 0.0F;
  Floats candidate = 0.0F;
  Floats output = 0.0F;

  /// From a row that has `size` units of each gate in turn.
  WEIR_INLINE static Gates load(Lanes at, const float* row, Index size) {
    return {at(row), at(row + size), at(row + 2 * size), at(row + 3 * size)};
  }

  WEIR_INLINE void store(Lanes at, float* row, Index size) const {
    at.store(row, input);
    at.store(row + size, forget);
    at.store(row + 2 * size, candidate);
    at.store(row + 3 * size, output);
  }
};

/// A unit's state, or its gradient.
struct State {
  Floats hidden = 0.0F;
  Floats cell = 0.0F;
};

/// From the inputs' share of the gates and the recurrent one.
WEIR_INLINE Gates activate(const Gates& given, const Gates& recurrent) {
  return {quick_sigmoid(given.input + recurrent.input), quick_sigmoid(given.forget + recurrent.forget),
          quick_tanh(given.candidate + recurrent.candidate), quick_sigmoid(given.output + recurrent.output)};
}

WEIR_INLINE State next_state(const Gates& gates, Floats cell_before) {
  const Floats cell = gates.forget * cell_before + gates.input * gates.candidate;
  return {gates.output * quick_tanh(cell), cell};
}

WEIR_INLINE void store_padding(const BiLstm& k, const Cursor& cursor, Lanes at) {
  at.store(cursor.row(k.out), 0.0F);
  if (k.previous) at.store(cursor.row(k.previous), 0.0F);
}

WEIR_INLINE void store_step(const BiLstm& k, const Cursor& cursor, Lanes at, const Gates& gates,
                            Floats hidden_before, const State& state) {
  if (k.cells) {
    gates.store(at, cursor.row(k.gates), k.hidden());
    at.store(cursor.row(k.cells), state.cell);
    at.store(cursor.row(k.previous), hidden_before);
  }
  at.store(cursor.row(k.out), state.hidden);
}

/// What the backward reads of one step.
struct SavedStep {
  Gates gates;
  Floats cell = 0.0F;
  Floats cell_before = 0.0F;
  Floats grad_out = 0.0F;

  WEIR_INLINE static SavedStep load(const BiLstmBackward& k, const Cursor& cursor, Lanes at) {
    const BiLstm& f = k.forward;
    return {Gates::load(at, cursor.row(f.gates), f.hidden()), at(cursor.row(f.cells)),
            cursor.step == 0 ? 0.0F : at(cursor.row(f.cells, 1)), at(cursor.row(k.grad_out))};
  }

  /// Takes the state's gradient from the later step, and leaves the cell's for the earlier one.
  WEIR_INLINE Gates differentiate(State& grad) const {
    const auto& [input, forget, candidate, output] = gates;
    const Floats squashed = quick_tanh(cell);
    const Floats grad_hidden = grad_out + grad.hidden;
    const Floats grad_cell = grad.cell + grad_hidden * output * (1.0F - squashed * squashed);
    grad.cell = grad_cell * forget;
    return {grad_cell * candidate * input * (1.0F - input),
            grad_cell * cell_before * forget * (1.0F - forget),
            grad_cell * input * (1.0F - candidate * candidate),
            grad_hidden * squashed * output * (1.0F - output)};
  }
};

/// What passes from one step to the next, for one item and direction.
struct Carry {
  float* gates;   ///< [4H]: the recurrent product; in the backward, the gates' gradient
  float* hidden;  ///< [H]: the state, or its gradient from the later step
  float* cell;    ///< [H]: likewise
};

/// The first step reads nothing from `carry`.
WEIR_INLINE void forward_step(const BiLstm& k, const Cursor& cursor, const Carry& carry, Lanes at) {
  if (cursor.is_padding()) {
    store_padding(k, cursor, at);
    at.store(carry.hidden, 0.0F);
    return;
  }
  Gates recurrent{};
  State before{};
  if (cursor.step > 0) {
    recurrent = Gates::load(at, carry.gates, k.hidden());
    before = {at(carry.hidden), at(carry.cell)};
  }
  const Gates gates = activate(Gates::load(at, cursor.row(k.gates), k.hidden()), recurrent);
  const State state = next_state(gates, before.cell);
  store_step(k, cursor, at, gates, before.hidden, state);
  at.store(carry.hidden, state.hidden);
  at.store(carry.cell, state.cell);
}

/// An item's last step reads nothing from `carry`.
WEIR_INLINE void backward_step(const BiLstmBackward& k, const Cursor& cursor, const Carry& carry, Lanes at) {
  Gates grad_gates{};
  if (!cursor.is_padding()) {
    State grad{};
    if (cursor.step < cursor.length - 1) grad = {at(carry.hidden), at(carry.cell)};
    grad_gates = SavedStep::load(k, cursor, at).differentiate(grad);
    at.store(carry.cell, grad.cell);
  }
  grad_gates.store(at, cursor.row(k.forward.gates), k.forward.hidden());
  grad_gates.store(at, carry.gates, k.forward.hidden());
}

/// The carries of all items, as [2, items, width] each.
struct Carries {
  Matrices<float> gates;
  Matrices<float> hidden;
  Matrices<float> cell;

  static Index size(const BiLstm& k) { return 2 * k.items() * 6 * k.hidden(); }

  Carries(const BiLstm& k, const Scratch<float>& memory) {
    const Matrices<float> rows = memory.matrices(2, k.items(), 6 * k.hidden());
    const auto part = [&](Index first, Index width) {
      return Matrices<float>{rows.first.column_range(first * k.hidden(), width * k.hidden()), 2, rows.step};
    };
    gates = part(0, 4);
    hidden = part(4, 1);
    cell = part(5, 1);
  }

  WEIR_INLINE Carry of(const Cursor& cursor) const {
    return {gates[cursor.direction].row(cursor.item), hidden[cursor.direction].row(cursor.item),
            cell[cursor.direction].row(cursor.item)};
  }
};

WEIR_END_KERNELS
