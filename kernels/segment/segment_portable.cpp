// Lanes stand on the columns of one segment, or of one block of a long segment, and walk down its members. So
// each member's row is read in one coalesced piece, and the running result never leaves its register.

#include "kernels/segment/segment.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

/// Block b is the places from b * kBlock on. It is reduced ahead if it lies wholly within one segment.
inline constexpr Index kBlock = 128;

/// One head of one segment, and the lanes on its columns.
struct Site {
  Index segment;
  Index head;
  Lanes at;
};

WEIR_INLINE Floats term(const SegmentSum& k, const Site& site, Index place) {
  const Floats row = site.at(k.rows.row(k.segments.member(place)));
  return k.reduction.weights ? k.reduction.weights(k.segments.edge(place), site.head) * row : row;
}

WEIR_INLINE Floats term(const SegmentMax& k, const Site& site, Index place) {
  const Floats row = site.at(k.rows.row(k.segments.member(place)));
  return k.reduction.ceiling ? select(row < site.at(k.reduction.ceiling.row(site.segment)), row, -INFINITY)
                             : row;
}

WEIR_INLINE Floats term(const SegmentMatches& k, const Site& site, Index place) {
  const Index member = k.segments.member(place);
  const Floats value = k.reduction.values ? site.at(k.reduction.values.row(member)) : 1.0F;
  return select(site.at(k.rows.row(member)) == site.at(k.reduction.own.row(site.segment)), value, 0.0F);
}

template <class Reduction>
inline constexpr bool kIsMax = std::is_same_v<Reduction, LargestRow>;

template <class Reduction>
WEIR_INLINE Floats combine(Floats a, Floats b) {
  if constexpr (kIsMax<Reduction>) return max(a, b);
  return a + b;
}

/// Four chains keep four loads in flight, and each rounds a quarter as often.
template <class Reduction>
WEIR_INLINE Floats reduce_places(const SegmentReduce<Reduction>& k, const Site& site, Index place,
                                 Index end) {
  const Floats nothing = kIsMax<Reduction> ? -INFINITY : 0.0F;
  Floats chains[4] = {nothing, nothing, nothing, nothing};
  const auto take = [&](int chain) {
    chains[chain] = combine<Reduction>(chains[chain], term(k, site, place + chain));
  };
  for (; place + 4 <= end; place += 4) {
    take(0);
    take(1);
    take(2);
    take(3);
  }
  for (; place < end; ++place) take(0);
  return combine<Reduction>(combine<Reduction>(chains[0], chains[1]),
                            combine<Reduction>(chains[2], chains[3]));
}

template <class Reduction>
WEIR_INLINE Floats reduce_blocks(Matrix<const float> blocks, Lanes at) {
  Floats total = at(blocks.row(0));
  Floats lost = 0.0F;  // Kahan's compensation
  for (Index block = 1; block < blocks.rows; ++block) {
    const Floats next = at(blocks.row(block)) - lost;
    const Floats combined = combine<Reduction>(total, next);
    if constexpr (!kIsMax<Reduction>) {
      const Floats error = (combined - total) - next;
      lost = select(is_nan(error - error), 0.0F, error);  // an infinite sum stays infinite
    }
    total = combined;
  }
  return total;
}

/// A row of the grid is one head of a segment or block.
template <class Reduction>
struct Stage : SegmentReduce<Reduction> {
  Matrix<float> blocks;

  WEIR_ANYWHERE Index head_width() const { return this->out.columns / this->heads(); }
  WEIR_INLINE Lanes on_head(Index head, Lanes at) const {
    at.column += head * head_width();
    return at;
  }
};

template <class Reduction>
struct WholeBlocks : Stage<Reduction> {
  Grid work() const { return {this->blocks.rows * this->heads(), this->head_width(), kBlock}; }
};

template <class Reduction>
WEIR_INLINE void compute(const WholeBlocks<Reduction>& k, Index row, Lanes at) {
  const Index block = row / k.heads();
  const Index head = row % k.heads();
  const Index begin = block * kBlock;
  const Site site{lower_bound(k.segments.offsets, begin + 1) - 1, head, k.on_head(head, at)};
  if (site.segment == k.segments.count() || k.segments.offsets[site.segment + 1] < begin + kBlock) return;
  site.at.store(k.blocks.row(block), reduce_places(k, site, begin, begin + kBlock));
}

template <class Reduction>
struct WholeSegments : Stage<Reduction> {
  Grid work() const {
    const Index length = this->segments.usual_length();
    return {this->out.rows * this->heads(), this->head_width(),
            this->blocks ? std::min(length, kBlock) : length};
  }
};

template <class Reduction>
WEIR_INLINE void compute(const WholeSegments<Reduction>& k, Index row, Lanes at) {
  const Index head = k.heads() == 1 ? 0 : row % k.heads();
  const Site site{k.heads() == 1 ? row : row / k.heads(), head, k.on_head(head, at)};
  const Index begin = k.segments.offsets[site.segment];
  const Index end = k.segments.offsets[site.segment + 1];
  const Index first_block = ceil_div(begin, kBlock);
  const Index whole_blocks = k.blocks ? end / kBlock - first_block : 0;

  Floats result = reduce_places(k, site, begin, whole_blocks > 0 ? first_block * kBlock : end);
  if (whole_blocks > 0) {
    result = combine<Reduction>(result, reduce_places(k, site, end / kBlock * kBlock, end));
    result = combine<Reduction>(
        result, reduce_blocks<Reduction>(k.blocks.row_range(first_block, whole_blocks), site.at));
  }
  if (k.mean) result = result / static_cast<float>(end - begin);
  write(k.write, site.at, k.out.row(site.segment), begin == end ? 0.0F : result);
}

template <class Reduction>
void execute(Target, Stream stream, const SegmentReduce<Reduction>& k) {
  if (k.segments.longest <= 2 * kBlock) return execute(Target{}, stream, WholeSegments<Reduction>{{k}});
  const Index count = k.segments.places / kBlock;
  const Scratch<float> blocks(stream, count * k.out.columns);
  const Stage<Reduction> stage{k, blocks.matrix(count, k.out.columns)};
  execute(Target{}, stream, WholeBlocks<Reduction>{stage});
  execute(Target{}, stream, WholeSegments<Reduction>{stage});
}

WEIR_INLINE void compute(const EdgeDot& k, Index task, Team team) {
  const Index segment = task / k.out.columns;
  const Index head = task % k.out.columns;
  const Index width = k.own.columns / k.out.columns;
  for (Index place = k.segments.offsets[segment]; place < k.segments.offsets[segment + 1]; ++place) {
    const float product =
        dot(team, &k.own(segment, head * width), &k.rows(k.segments.member(place), head * width), width);
    if (team.leads()) k.out(k.segments.edge(place), head) += product;
  }
}

WEIR_INLINE void compute(const DivideByLength& k, Index segment, Lanes at) {
  const Index length = k.segments.length(segment);
  at.store(k.out.row(segment), length == 0 ? 0.0F : at(k.rows.row(segment)) / static_cast<float>(length));
}

WEIR_INLINE void compute(const Gather& k, Index row, Lanes at) {
  const Index index = k.indices[row];
  Floats value = 0.0F;
  if (index >= 0 && index < k.rows.rows) {
    value = at(k.rows.row(index));
    if (k.own) value = select(at(k.own.row(row)) == at(k.maxima.row(index)), value, 0.0F);
  }
  write(k.write, at, k.out.row(row), value);
}

WEIR_END_KERNELS

WEIR_KERNEL(SegmentSum)
WEIR_KERNEL(SegmentMax)
WEIR_KERNEL(SegmentMatches)
WEIR_KERNEL(EdgeDot)
WEIR_KERNEL(DivideByLength)
WEIR_KERNEL(Gather)
