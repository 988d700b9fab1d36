// A strip is the columns of a row that one thread holds in registers. It is `Lanes` with two more skills: it
// can be several values wide, and it knows which head each of its columns belongs to.
//
//   Narrow   any shape. A float on a GPU; on the CPU a vector, which may span several heads
//   Wide     within one head. A 16-byte load on a GPU; on the CPU two whole vectors
//
// It follows `kernels/portable.h`, and like that file it is read again for each instruction set.

WEIR_BEGIN_KERNELS
namespace graphs {

template <int kParts>
struct Pack {
  Floats parts[kParts];

  template <class Part>
  WEIR_INLINE static Pack of(const Part& part) {
    Pack pack;
    for (int i = 0; i < kParts; ++i) pack.parts[i] = part(i);
    return pack;
  }
  WEIR_INLINE static Pack all(Floats value) {
    return of([&](int) { return value; });
  }
};

template <int kParts>
WEIR_INLINE Pack<kParts> operator+(const Pack<kParts>& a, const Pack<kParts>& b) {
  return Pack<kParts>::of([&](int i) { return a.parts[i] + b.parts[i]; });
}
template <int kParts>
WEIR_INLINE Pack<kParts> operator*(const Pack<kParts>& a, const Pack<kParts>& b) {
  return Pack<kParts>::of([&](int i) { return a.parts[i] * b.parts[i]; });
}
template <int kParts>
WEIR_INLINE Pack<kParts> operator*(Floats scale, const Pack<kParts>& a) {
  return Pack<kParts>::all(scale) * a;
}
template <int kParts>
WEIR_INLINE void operator+=(Pack<kParts>& a, const Pack<kParts>& b) {
  a = a + b;
}

#ifdef HWY_TARGET_INCLUDE

inline constexpr Index kSlack = kLanes;

WEIR_INLINE float sum_of_lanes(Floats x) { return hn::GetLane(hn::SumOfLanes(kFloatTag, x.raw)); }
WEIR_INLINE float max_of_lanes(Floats x) { return hn::GetLane(hn::MaxOfLanes(kFloatTag, x.raw)); }

/// exp(x) for x up to 1, within 3e-7 of its value, in half the instructions that any x takes.
WEIR_INLINE Floats decay(Floats x) {
  const Floats rounded = x * 1.44269504F + 12583039.0F;  // its low bits hold 127 + the nearest power of two
  const Floats power = rounded - 12583039.0F;
  const Floats rest = x - power * 0.693359375F + power * 2.12194440e-4F;
  Floats series = 1.0F / 720;
  for (const float term : {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F}) series = series * rest + term;
  const auto bits = hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<decltype(kFloatTag)>(), rounded.raw));
  return select(x < -87.0F, 0.0F, series * hn::BitCast(kFloatTag, bits));
}

template <int kParts>
struct Strip {
  using Values = Pack<kParts>;
  static constexpr int kColumns = kParts * kLanes;
  static constexpr bool kMayOverhang = kParts == 1;  ///< past the end of a row

  int column;
  int count;
  int head_width;
  int head;
  hn::Vec<hn::RebindToSigned<decltype(kFloatTag)>> lane_heads;  ///< counted from `head`

  WEIR_INLINE static Strip from(int first, int end, int head_width) {
    const int head = first / head_width;
    const Floats offsets = hn::Iota(kFloatTag, static_cast<float>(first - head * head_width) + 0.5F);
    return {first, std::min(end - first, int{kColumns}), head_width, head,
            hn::ConvertTo(hn::RebindToSigned<decltype(kFloatTag)>(),
                          (offsets / static_cast<float>(head_width)).raw)};
  }
  WEIR_INLINE Lanes lanes(int part) const {
    return {column + part * kLanes, kParts > 1 || kLanes == 1 ? kLanes : count};
  }

  WEIR_INLINE Values operator()(const float* row) const {
    return Values::of([&](int i) { return lanes(i)(row); });
  }
  WEIR_INLINE void store(float* row, const Values& values) const {
    for (int i = 0; i < kParts; ++i) lanes(i).store(row, values.parts[i]);
  }
  WEIR_INLINE void prefetch(const float* row) const {
    for (int i = 0; i < kParts; ++i) __builtin_prefetch(row + lanes(i).column);
  }
  WEIR_INLINE Floats or_else(Floats value, float past_the_end) const {
    return lanes(0).or_else(value, past_the_end);
  }

  /// From a row with a number for each head, each lane's own. It may read `kSlack` numbers past the row.
  WEIR_INLINE Floats of_head(const float* row) const {
    if constexpr (kParts > 1 || kLanes == 1) {
      return row[head];
    } else {
      return hn::TableLookupLanes(Lanes{head}(row).raw, hn::IndicesFromVec(kFloatTag, lane_heads));
    }
  }
  /// The strip that holds a head's first column stores its number.
  WEIR_INLINE void store_heads(float* row, Floats value) const {
    float numbers[kLanes];
    Lanes{0}.store(numbers, value);
    for (int h = head; h * head_width < column + count; ++h) {
      if (h * head_width >= column) row[h] = numbers[h * head_width - column];
    }
  }
};

using Wide = Strip<2>;

inline bool suits_wide(const float*, Index) { return true; }

#else

inline constexpr Index kSlack = 0;

WEIR_INLINE float sum_of_lanes(float x) { return x; }
WEIR_INLINE float max_of_lanes(float x) { return x; }
WEIR_INLINE float decay(float x) { return __expf(x); }

template <int kParts>
struct Strip {
  using Values = Pack<kParts>;
  static constexpr int kColumns = kParts;
  static constexpr bool kMayOverhang = false;

  int column;
  int head_width;
  int head;

  WEIR_INLINE static Strip from(int first, int, int head_width) {
    return {first, head_width, first / head_width};
  }

  WEIR_INLINE Values operator()(const float* row) const {
    if constexpr (kParts == 1) {
      return {{row[column]}};
    } else {
      const float4 four = *reinterpret_cast<const float4*>(row + column);
      return {{four.x, four.y, four.z, four.w}};
    }
  }
  WEIR_INLINE void store(float* row, const Values& values) const {
    const float* parts = values.parts;
    if constexpr (kParts == 1) {
      row[column] = parts[0];
    } else {
      *reinterpret_cast<float4*>(row + column) = make_float4(parts[0], parts[1], parts[2], parts[3]);
    }
  }
  WEIR_INLINE float or_else(float value, float) const { return value; }

  WEIR_INLINE float of_head(const float* row) const { return row[head]; }
  WEIR_INLINE void store_heads(float* row, float value) const {
    if (column == head * head_width) row[head] = value;
  }
};

using Wide = Strip<4>;

inline bool suits_wide(const float* data, Index stride) {
  return reinterpret_cast<std::uintptr_t>(data) % sizeof(float4) == 0 && stride % Wide::kColumns == 0;
}

#endif

using Narrow = Strip<1>;

/// Whether `Wide` strips can divide this width, and load from all these matrices.
template <class... Values>
bool can_be_wide(Index width, const Matrix<Values>&... matrices) {
  return width % Wide::kColumns == 0 && (suits_wide(matrices.data, matrices.stride) && ...);
}

/// The same columns, `heads` heads further on.
template <class S>
WEIR_INLINE S moved(S at, int heads) {
  at.column += heads * at.head_width;
  at.head += heads;
  return at;
}

template <class S>
WEIR_INLINE void write_strip(Write mode, const S& at, float* row, const typename S::Values& values) {
  at.store(row, mode == Write::kAdd ? at(row) + values : values);
}

/// One thread walks along a short row by itself.
template <class S, class Body>
WEIR_INLINE void along(int width, const Body& body) {
  int column = 0;
  for (; column + S::kColumns <= width; column += S::kColumns)
    body(S::from(column, column + S::kColumns, width));
  if (S::kMayOverhang && column < width) body(S::from(column, width, width));
}

template <int kParts>
WEIR_INLINE Floats sum_of_parts(const Pack<kParts>& pack) {
  Floats total = pack.parts[0];
  for (int i = 1; i < kParts; ++i) total += pack.parts[i];
  return total;
}

template <int kParts>
WEIR_INLINE float sum_of(const Pack<kParts>& pack) {
  return sum_of_lanes(sum_of_parts(pack));
}

/// A dot product, still spread over the lanes.
template <class S>
WEIR_INLINE Floats products_along(const float* a, const float* b, int width) {
  auto total = S::Values::all(0.0F);
  along<S>(width, [&](const S& at) { total += at(a) * at(b); });
  return sum_of_parts(total);
}

template <class S>
WEIR_INLINE float dot_along(const float* a, const float* b, int width) {
  return sum_of_lanes(products_along<S>(a, b, width));
}

}  // namespace graphs
WEIR_END_KERNELS
