// How fp32 matrices become the words of `panels.h`, and how words multiply. Words travel as floats, whatever
// their bits mean. Include it after `kernels/portable.h`.

#define WEIR_UNROLL _Pragma("GCC unroll 16")

WEIR_BEGIN_KERNELS

inline constexpr hn::ScalableTag<std::uint32_t> kBitsTag;
using Bits = hn::Vec<decltype(kBitsTag)>;

WEIR_INLINE Bits to_bits(Floats x) { return hn::BitCast(kBitsTag, x.raw); }
WEIR_INLINE Floats from_bits(Bits x) { return hn::BitCast(kFloatTag, x); }
WEIR_INLINE Bits upper_half(Bits x) { return hn::And(x, hn::Set(kBitsTag, 0xffff0000U)); }

constexpr Index values_per_word(Precision precision) { return precision == Precision::kBf16 ? 2 : 1; }

struct Fp32 {
  WEIR_INLINE static void accumulate(Floats& sum, Floats a, Floats b) {
    sum = hn::MulAdd(a.raw, b.raw, sum.raw);
  }
};

/// For processors without bf16 arithmetic: the same results up to the rounding of sums, at fp32's speed or
/// less.
struct WidenedBf16 {
  WEIR_INLINE static void accumulate(Floats& sum, Floats a, Floats b) {
    Fp32::accumulate(sum, from_bits(upper_half(to_bits(a))), from_bits(upper_half(to_bits(b))));
    Fp32::accumulate(sum, from_bits(hn::ShiftLeft<16>(to_bits(a))), from_bits(hn::ShiftLeft<16>(to_bits(b))));
  }
};

#if HWY_TARGET == HWY_AVX3
WEIR_INLINE bool has_native_bf16() { return __builtin_cpu_supports("avx512bf16"); }

/// Highway 1.0 never emits these instructions.
struct NativeBf16 {
  /// The 32 values of `low`, `high`, rounded to nearest even.
  WEIR_INLINE static __m512i round(Floats low, Floats high) {
    __m512i rounded;
    asm("vcvtne2ps2bf16 %2, %1, %0" : "=v"(rounded) : "v"(high.raw.raw), "v"(low.raw.raw));
    return rounded;
  }

  WEIR_INLINE static void accumulate(Floats& sum, Floats a, Floats b) {
    __m512 total = sum.raw.raw;
    asm("vdpbf16ps %2, %1, %0" : "+v"(total) : "v"(a.raw.raw), "v"(b.raw.raw));
    sum.raw.raw = total;
  }
};
#endif

/// Leaves the nearest bf16, ties to even, in the upper half. Highway's own conversion truncates.
WEIR_INLINE Bits round_to_bf16(Floats x) {
  const Bits bits = to_bits(select(is_nan(x), NAN, x));
  const Bits odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(kBitsTag, 1));
  return hn::Add(hn::Add(bits, hn::Set(kBitsTag, 0x7fff)), odd);
}

WEIR_INLINE Floats pair_up(Floats first, Floats second) {
#if HWY_TARGET == HWY_AVX3
  if (has_native_bf16()) {
    const Bits interleaved =
        hn::Add(hn::Mul(hn::Iota(kBitsTag, 0), hn::Set(kBitsTag, 0x10001)), hn::Set(kBitsTag, 16U << 16U));
    return from_bits(Bits{_mm512_permutexvar_epi16(interleaved.raw, NativeBf16::round(first, second))});
  }
#endif
  return from_bits(hn::Or(hn::ShiftRight<16>(round_to_bf16(first)), upper_half(round_to_bf16(second))));
}

/// The even and the odd lanes of the sequence `low`, `high`.
#if HWY_TARGET == HWY_SCALAR
WEIR_INLINE Floats evens(Floats low, Floats) { return low; }
WEIR_INLINE Floats odds(Floats, Floats high) { return high; }
#else
WEIR_INLINE Floats evens(Floats low, Floats high) { return hn::ConcatEven(kFloatTag, high.raw, low.raw); }
WEIR_INLINE Floats odds(Floats low, Floats high) { return hn::ConcatOdd(kFloatTag, high.raw, low.raw); }
#endif

/// Each round of splitting into evens and odds moves one bit of the lane number into the vector number.
WEIR_INLINE void transpose(Floats (&square)[kLanes]) {
  WEIR_UNROLL for (Index width = 1; width < kLanes; width *= 2) {
    Floats split[kLanes];
    WEIR_UNROLL for (Index i = 0; i < kLanes / 2; ++i) {
      split[i] = evens(square[2 * i], square[2 * i + 1]);
      split[i + kLanes / 2] = odds(square[2 * i], square[2 * i + 1]);
    }
    WEIR_UNROLL for (Index i = 0; i < kLanes; ++i) square[i] = split[i];
  }
}

/// The lanes from `column` on that fall within `size` columns, which may be none.
WEIR_INLINE Lanes lanes_within(Index column, Index size) {
  return {column, std::clamp<Index>(size - column, 0, kLanes)};
}

/// A vector of a row's words, from `word` on. Past the row's end they are zero.
WEIR_INLINE Floats words_of(const float* row, Index size, Index word, Precision precision) {
  if (precision == Precision::kFp32) return lanes_within(word, size)(row);
  const Floats low = lanes_within(2 * word, size)(row);
  const Floats high = lanes_within(2 * word + kLanes, size)(row);
#if HWY_TARGET == HWY_AVX3
  if (has_native_bf16()) return from_bits(Bits{NativeBf16::round(low, high)});
#endif
  return pair_up(evens(low, high), odds(low, high));
}

/// from [n, k] to [n, words]. Rows of `to` must have room for whole vectors.
[[gnu::flatten]] inline void pack_along(Matrix<const float> from, Precision precision, Matrix<float> to) {
  const Index depth = ceil_div(from.columns, values_per_word(precision));
  for (Index row = 0; row < from.rows; ++row) {
    for (Index word = 0; word < depth; word += kLanes) {
      Lanes{word}.store(to.row(row), words_of(from.row(row), from.columns, word, precision));
    }
  }
}

/// from [k, n] to [words, whole vectors], padded with zeros.
[[gnu::flatten]] inline void pack_down(Matrix<const float> from, Precision precision, Matrix<float> to) {
  const Index step = values_per_word(precision);
  for (Index row = 0, word = 0; row < from.rows; row += step, ++word) {
    for (Index column = 0; column < to.columns; column += kLanes) {
      const Lanes at = lanes_within(column, from.columns);
      const Floats first = at(from.row(row));
      // Short pieces of rows that lie far apart defeat the processor's own prefetching.
      for (Index i = 0; i < step; ++i)
        __builtin_prefetch(from.row(std::min(row + 16 + i, from.rows - 1)) + column);
      Lanes{column}.store(
          to.row(word),
          step == 1 ? first : pair_up(first, row + 1 < from.rows ? at(from.row(row + 1)) : 0.0F));
    }
  }
}

/// from [n, k] to [words, whole vectors], padded with zeros.
[[gnu::flatten]] inline void pack_across(Matrix<const float> from, Precision precision, Matrix<float> to) {
  for (Index row = 0; row < to.columns; row += kLanes) {
    for (Index word = 0; word < to.rows; word += kLanes) {
      Floats square[kLanes];
      for (Index i = 0; i < kLanes; ++i) {
        square[i] = row + i < from.rows ? words_of(from.row(row + i), from.columns, word, precision) : 0.0F;
      }
      transpose(square);
      for (Index i = 0; i < std::min(kLanes, to.rows - word); ++i)
        Lanes{row}.store(to.row(word + i), square[i]);
    }
  }
}

WEIR_END_KERNELS
