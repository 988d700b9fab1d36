// Include this after `kernels/portable.h`.

WEIR_BEGIN_KERNELS

/// Turns the gradient of a feature's table, which `table(row)` reads, into that of its weights. A number's
/// weight is part of every later row of its table.
template <class Table>
WEIR_INLINE void table_to_weights(const Code& code, Index feature, const Table& table, Lanes at,
                                  Matrix<float> grad_weight, Write mode) {
  Floats grad = 0.0F;
  for (Index row = code.width(feature) - 1; row >= 0; --row) {
    grad = feature < code.numbers ? grad + table(row + 1) : table(row);
    write(mode, at, grad_weight.row(code.offsets[feature] + row), grad);
  }
}

WEIR_END_KERNELS
