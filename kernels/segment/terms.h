// The arithmetic of `segment.h`, for every rung and both devices. `at` is a `Lanes`, or anything else that
// loads and stores as one does.
//
// There is no include guard: this follows `kernels/portable.h`, once for each instruction set.

WEIR_BEGIN_KERNELS
namespace aggregation {

template <class At>
using ValueAt = std::invoke_result_t<At, const float*>;

/// One for an empty segment. A GPU's exact division branches, which would keep a batch's loads apart.
WEIR_INLINE float inverse_length(const Segments& segments, Index segment) {
  const Index length = segments.length(segment);
  const auto divisor = static_cast<float>(length > 1 ? length : 1);
#ifdef __CUDA_ARCH__
  return __fdividef(1, divisor);
#else
  return 1 / divisor;
#endif
}

template <class Kernel>
WEIR_INLINE Index head_at(const Kernel& k, Index column) {
  return k.heads() == 1 ? 0 : column / k.head_width();
}

/// One place of one segment, for one head.
struct Site {
  Index segment;
  Index head;
  Index place;
  Index member;
};

/// Calls `scale(factor)` for each factor that the terms have, where `factor(site)` is a number. So a caller
/// can scale several terms behind one branch.
template <class Kernel, class Scale>
WEIR_INLINE void each_factor([[maybe_unused]] const Kernel& k, [[maybe_unused]] const Scale& scale) {
  if constexpr (std::is_same_v<Kernel, SegmentSum>) {
    const WeightedRows& sum = k.reduction;
    if (sum.weights) scale([&](Site site) { return sum.weights(k.segments.edge(site.place), site.head); });
    if (sum.averaged.offsets) scale([&](Site site) { return inverse_length(sum.averaged, site.member); });
  }
}

template <class Kernel>
WEIR_INLINE float weight(const Kernel& k, Site site) {
  float product = 1;
  each_factor(k, [&](const auto& factor) { product *= factor(site); });
  return product;
}

/// What a place brings to its segment, before its weight.
template <class At>
WEIR_INLINE ValueAt<At> term(const SegmentSum& k, Site site, At at) {
  return at(k.rows.row(site.member));
}

template <class At>
WEIR_INLINE ValueAt<At> term(const SegmentMax& k, Site site, At at) {
  const ValueAt<At> row = at(k.rows.row(site.member));
  return k.reduction.ceiling ? select(row < at(k.reduction.ceiling.row(site.segment)), row, -INFINITY) : row;
}

template <class At>
WEIR_INLINE ValueAt<At> term(const SegmentMatches& k, Site site, At at) {
  const ValueAt<At> value = k.reduction.values ? at(k.reduction.values.row(site.member)) : 1.0F;
  return select(at(k.rows.row(site.member)) == at(k.reduction.own.row(site.segment)), value, 0.0F);
}

template <class Kernel>
inline constexpr bool kIsMax = std::is_same_v<Kernel, SegmentMax>;

/// The result of no terms.
template <class Kernel>
inline constexpr float kNothing = kIsMax<Kernel> ? -INFINITY : 0.0F;

template <class Kernel, class Value>
WEIR_INLINE Value combine(Value a, Value b) {
  if constexpr (kIsMax<Kernel>) return max(a, b);
  return a + b;
}

/// A running result whose error does not grow with its length.
template <class Kernel, class Value>
struct Total {
  WEIR_INLINE Total() : value(kNothing<Kernel>), lost(0.0F) {}

  WEIR_INLINE void take(Value next) {
    if constexpr (kIsMax<Kernel>) {
      value = max(value, next);
    } else {
      const Value corrected = next - lost;
      const Value sum = value + corrected;
      const Value error = (sum - value) - corrected;
      lost = select(is_nan(0.0F * error), 0.0F, error);  // an infinite sum stays infinite
      value = sum;
    }
  }

  Value value;
  Value lost;  ///< Kahan's compensation
};

/// Where a result goes.
struct Output {
  float* row;
  Write write = Write::kAssign;
  float scale = 1;
  bool empty = false;

  template <class At>
  WEIR_INLINE void store(At at, ValueAt<At> result) const {
    const ValueAt<At> value = empty ? 0.0F : scale * result;
    at.store(row, write == Write::kAdd ? at(row) + value : value);
  }
};

template <class Kernel>
WEIR_INLINE Output output(const Kernel& k, Index segment) {
  return {k.out.row(segment), k.write, k.mean ? inverse_length(k.segments, segment) : 1,
          kIsMax<Kernel> && k.segments.length(segment) == 0};
}

/// One row of a `Gather`.
class GatheredRow {
 public:
  WEIR_INLINE GatheredRow(const Gather& k, Index row) : to_{k.out.row(row), k.write} {
    const Index index = k.indices[row];
    if (index < 0 || index >= k.rows.rows) return;
    from_ = k.rows.row(index);
    if (k.averaged.offsets) to_.scale = inverse_length(k.averaged, index);
    if (!k.own) return;
    own_ = k.own.row(row);
    maximum_ = k.maxima.row(index);
  }

  template <class At>
  WEIR_INLINE void operator()(At at) const {
    const ValueAt<At> value = from_ == nullptr ? 0.0F : at(from_);
    to_.store(at, own_ == nullptr ? value : select(at(own_) == at(maximum_), value, 0.0F));
  }

 private:
  Output to_;
  const float* from_ = nullptr;
  const float* own_ = nullptr;
  const float* maximum_ = nullptr;
};

}  // namespace aggregation
WEIR_END_KERNELS
