// How a long `Sum` is cut into levels, on either device. Include it after `kernels/portable.h`. There is no
// include guard: a source file is read again for each instruction set.

WEIR_BEGIN_KERNELS

/// One level of a sum: each block of `block` rows becomes one row of `sum.out`.
struct Level {
  Sum sum;
  Index block;
  Index blocks;

  WEIR_ANYWHERE Matrix<const float> rows_of(Index out_row) const {
    const Index first = out_row % blocks * block;
    const Index left = sum.in.rows() - first;
    return sum.in[out_row / blocks].row_range(first, left < block ? left : block);
  }
};

/// Lanes stand on columns, and walk down the rows.
struct DownColumns : Level {
  static constexpr Index kBlock = 64;
  Grid work() const { return {sum.out.rows, sum.out.columns, block}; }
};

WEIR_INLINE void compute(const DownColumns& k, Index out_row, Lanes at) {
  const Matrix<const float> rows = k.rows_of(out_row);
  Floats total = 0.0F;
  for (Index r = 0; r < rows.rows; ++r) total += at(rows.row(r));
  write(k.sum.write, at, k.sum.out.row(out_row), k.sum.scale * total);
}

/// Rows of one number lie side by side, so a team sweeps along them.
struct AlongNumbers : Level {
  static constexpr Index kBlock = 1024;
  static bool fits(const Sum& k) { return k.in.columns() == 1 && k.in.first.stride == 1; }
  Tasks work() const { return {sum.out.rows, block}; }
};

WEIR_INLINE void compute(const AlongNumbers& k, Index out_row, Team team) {
  const Matrix<const float> numbers = k.rows_of(out_row);
  const float total = k.sum.scale * team.sum(numbers.rows, [&](Lanes at) { return at(numbers.data); });
  float& out = k.sum.out(out_row, 0);
  if (team.leads()) out = k.sum.write == Write::kAdd ? out + total : total;
}

template <class Way>
void sum_in_levels(Stream stream, const Sum& k) {
  if (k.in.rows() <= Way::kBlock) return execute(Target{}, stream, Way{{k, k.in.rows(), 1}});
  const Index blocks = ceil_div(k.in.rows(), Way::kBlock);
  const Index columns = k.out.columns;
  const Scratch<float> partial(stream, k.in.count * blocks * columns);
  execute(Target{}, stream, Way{{{k.in, partial.matrix(k.in.count * blocks, columns)}, Way::kBlock, blocks}});
  sum_in_levels<Way>(stream, {partial.matrices(k.in.count, blocks, columns), k.out, k.scale, k.write});
}

WEIR_END_KERNELS
