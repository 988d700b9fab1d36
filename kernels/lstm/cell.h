// One LSTM step for lanes that stand on hidden units, on either device. Include it after
// `kernels/portable.h`.

WEIR_BEGIN_KERNELS

/// One item in one direction, `step` steps from where that direction starts.
struct Cursor {
  Index item;
  Index direction;
  Index step;
  Index length;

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

/// What passes from one step to the next, for one item and direction.
struct Carry {
  float* gates;   ///< [4H]: the recurrent product; in the backward, the gates' gradient
  float* hidden;  ///< [H]: the state, or its gradient from the later step
  float* cell;    ///< [H]: likewise
};

/// The first step reads nothing from `carry`.
WEIR_INLINE void forward_step(const BiLstm& k, const Cursor& cursor, const Carry& carry, Lanes at) {
  if (cursor.is_padding()) {
    at.store(cursor.row(k.out), 0.0F);
    if (k.previous) at.store(cursor.row(k.previous), 0.0F);
    at.store(carry.hidden, 0.0F);
    return;
  }
  const Index size = k.hidden();
  float* gates = cursor.row(k.gates);
  const auto carried = [&](const float* row) { return cursor.step == 0 ? 0.0F : at(row); };
  const auto gate = [&](Index number) {
    return at(gates + number * size) + carried(carry.gates + number * size);
  };
  const Floats input = sigmoid(gate(0));
  const Floats forget = sigmoid(gate(1));
  const Floats candidate = tanh(gate(2));
  const Floats output = sigmoid(gate(3));
  const Floats cell = forget * carried(carry.cell) + input * candidate;
  const Floats hidden = output * tanh(cell);

  if (k.cells) {
    at.store(gates, input);
    at.store(gates + size, forget);
    at.store(gates + 2 * size, candidate);
    at.store(gates + 3 * size, output);
    at.store(cursor.row(k.cells), cell);
    at.store(cursor.row(k.previous), carried(carry.hidden));
  }
  at.store(cursor.row(k.out), hidden);
  at.store(carry.hidden, hidden);
  at.store(carry.cell, cell);
}

/// An item's last step reads nothing from `carry`.
WEIR_INLINE void backward_step(const BiLstmBackward& k, const Cursor& cursor, const Carry& carry, Lanes at) {
  const BiLstm& f = k.forward;
  const Index size = f.hidden();
  float* gates = cursor.row(f.gates);
  const auto emit = [&](Index number, Floats grad) {
    at.store(gates + number * size, grad);
    at.store(carry.gates + number * size, grad);
  };
  if (cursor.is_padding()) {
    for (Index number = 0; number < 4; ++number) emit(number, 0.0F);
    return;
  }
  const auto carried = [&](const float* row) { return cursor.step == cursor.length - 1 ? 0.0F : at(row); };
  const Floats input = at(gates);
  const Floats forget = at(gates + size);
  const Floats candidate = at(gates + 2 * size);
  const Floats output = at(gates + 3 * size);
  const Floats squashed = tanh(at(cursor.row(f.cells)));
  const Floats cell_before = cursor.step == 0 ? 0.0F : at(cursor.row(f.cells, 1));

  const Floats grad_hidden = at(cursor.row(k.grad_out)) + carried(carry.hidden);
  const Floats grad_cell = carried(carry.cell) + grad_hidden * output * (1.0F - squashed * squashed);
  emit(0, grad_cell * candidate * input * (1.0F - input));
  emit(1, grad_cell * cell_before * forget * (1.0F - forget));
  emit(2, grad_cell * input * (1.0F - candidate * candidate));
  emit(3, grad_hidden * squashed * output * (1.0F - output));
  at.store(carry.cell, grad_cell * forget);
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
