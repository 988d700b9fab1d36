// A thread takes one share of the line at a time. It keeps a segment's running result in registers, a whole
// row if they hold one, and asks for the rows that are some places ahead.

#include "kernels/segment/segment.h"
#include "kernels/segment/shares.h"

#include "kernels/portable.h"
// After the vocabulary:
#include "kernels/segment/terms.h"

WEIR_BEGIN_KERNELS
namespace aggregation {

/// The most vectors of running results: half of the registers.
inline constexpr int kWidestTile = kLanes >= 16 ? 16 : 8;

inline constexpr Index kLine = 64 / sizeof(float);  ///< the floats in a cache line

/// So many terms are added plainly, before their sum is added with compensation.
inline constexpr Index kRun = 32;

/// Neighbouring vectors within one head, or the `rest` of its columns if they fill no vector.
template <int kVectors, bool kRest = false>
struct Tile {
  static constexpr int kSize = kVectors;

  Index head;
  Index column;
  Index rest = 0;

  /// `body(vector, lanes)` for each, unrolled so that an array by vector stays in registers.
  template <class Body>
  WEIR_INLINE void each(const Body& body) const {
#pragma GCC unroll 16
    for (int vector = 0; vector < kVectors; ++vector)
      body(vector, Lanes{column + vector * kLanes, kRest ? rest % kLanes : kLanes});
  }
};

/// Covers the columns [begin, end) of a head with the widest tiles that fit.
template <int kVectors, class Body>
void each_tile(Index head, Index begin, Index end, const Body& body) {
  for (; begin + kVectors * kLanes <= end; begin += kVectors * kLanes) body(Tile<kVectors>{head, begin});
  if constexpr (kVectors > 1) {
    each_tile<kVectors / 2>(head, begin, end, body);
  } else if (begin < end) {
    body(Tile<1, true>{head, begin, end - begin});
  }
}

/// Into the L2 cache, which can have more lines on their way than the L1.
WEIR_INLINE void ask_for(const void* address) { __builtin_prefetch(address, 0, 2); }

/// Finds the member whose row should be asked for now, so that it has arrived when its turn comes.
class Lookahead {
 public:
  Lookahead(const Segments& segments, Matrix<const float> rows, Index bytes_per_place)
      : members_(segments.members),
        distance_(std::clamp<Index>(kBytesAhead / bytes_per_place, 4, 64)),
        end_(members_ && rows.size() > kCachedValues ? segments.offsets[segments.count()] - distance_ : 0) {}

  WEIR_INLINE bool sees_from(Index place) const { return place < end_; }
  WEIR_INLINE Index member_from(Index place) const { return members_[place + distance_]; }

 private:
  static constexpr Index kBytesAhead = 16384;
  static constexpr Index kCachedValues = 1 << 19;  // smaller inputs are near already

  Span<const Index> members_;
  Index distance_;
  Index end_;
};

template <class Kernel, class Tile>
WEIR_INLINE void prefetch(const Kernel& k, Index member, Tile tile) {
  tile.each([&](int vector, Lanes at) {
    if (vector * kLanes % kLine == 0) ask_for(k.rows.row(member) + at.column);
  });
  if constexpr (std::is_same_v<Kernel, SegmentSum>) {
    if (k.reduction.averaged.offsets) ask_for(&k.reduction.averaged.offsets[member]);
  }
}

// The kernel is copied, so that the compiler knows that no store changes its fields.
template <class Kernel, class Tile>
[[gnu::flatten, gnu::noinline]] void reduce_share(const Kernel k,  // NOLINT(performance-*)
                                                  Tile tile, Shares::Cut from, Shares::Cut to, Pieces pieces,
                                                  Index share) {
  constexpr int kVectors = Tile::kSize;
  const Lookahead ahead(k.segments, k.rows, kVectors * kLanes * sizeof(float));
  for (Index segment = from.segment; segment < to.segment + (to.splits ? 1 : 0); ++segment) {
    Index place = k.segments.offsets[segment];
    Index end = k.segments.offsets[segment + 1];
    Output out = output(k, segment);
    if (segment == from.segment && from.splits) {
      place = Shares::place_at(from.position, segment);
      out = {pieces.closing(share)};
    }
    if (segment == to.segment) {
      end = std::min(end, Shares::place_at(to.position, segment));
      out = {pieces.open(share)};
    }

    Floats results[kVectors];
    const auto reduce_run = [&] {
      tile.each([&](int vector, Lanes) { results[vector] = kNothing<Kernel>; });
      for (const Index stop = std::min(end, place + kRun); place < stop; ++place) {
        if (ahead.sees_from(place)) prefetch(k, ahead.member_from(place), tile);
        const Site site{segment, tile.head, place, k.segments.member(place)};
        const float factor = weight(k, site);
        tile.each([&](int vector, Lanes at) {
          results[vector] = combine<Kernel>(results[vector], factor * term(k, site, at));
        });
      }
    };
    if (end - place <= kRun) {
      reduce_run();
    } else {
      Total<Kernel, Floats> totals[kVectors];
      while (place < end) {
        reduce_run();
        tile.each([&](int vector, Lanes) { totals[vector].take(results[vector]); });
      }
      tile.each([&](int vector, Lanes) { results[vector] = totals[vector].value; });
    }
    tile.each([&](int vector, Lanes at) { out.store(at, results[vector]); });
  }
}

template <class Kernel>
void join_pieces(const Kernel& k, const Shares& shares, const Pieces& pieces, Index last) {
  const Index segment = pieces.closed[last];
  if (segment == kNone) return;
  sweep(0, k.out.columns, [&](Lanes at) {
    Total<Kernel, Floats> total;
    for (Index share = shares.start(segment) / shares.size; share <= last; ++share)
      total.take(at(pieces.towards(last, share)));
    output(k, segment).store(at, total.value);
  });
}

/// Enough to be worth a thread's while and two searches, and little enough to give every thread several.
inline Index share_size(Index positions, Index width) {
  return std::max(2 * grain_for(width), std::min<Index>(positions / 256, 2048));
}

[[gnu::flatten]] inline void dot_places(const EdgeDot k, Index begin, Index end) {  // NOLINT(performance-*)
  const Index width = k.head_width();
  const Lookahead ahead(k.segments, k.rows, std::max<Index>(k.rows.columns, 1) * Index{sizeof(float)});
  Index segment = lower_bound(k.segments.offsets, begin + 1) - 1;
  for (Index place = begin; place < end; ++place) {
    while (k.segments.offsets[segment + 1] <= place) ++segment;
    if (ahead.sees_from(place)) {
      const float* later = k.rows.row(ahead.member_from(place));
      sweep(0, k.rows.columns, [&](Lanes at) { ask_for(later + at.column); });
    }
    const float* row = k.rows.row(k.segments.member(place));
    float* out = k.out.row(k.segments.edge(place));
    for (Index head = 0; head < k.out.columns; ++head)
      out[head] += dot(Team{}, k.own.row(segment) + head * width, row + head * width, width);
  }
}

struct GatherRows : Gather {
  Tasks work() const { return {out.rows, out.columns}; }
};

WEIR_INLINE void compute(const GatherRows& k, Index row, Team team) {
  team.each(k.out.columns, GatheredRow(k, row));
}

template <class Kernel>
void reduce(Stream stream, const Kernel& k) {
  // A maximum's and a match's terms need registers of their own.
  constexpr int kVectors = std::is_same_v<Kernel, SegmentSum> ? kWidestTile : 4;
  const Shares shares(k.segments, share_size(Shares::line_length(k.segments), k.out.columns));
  const PieceScratch scratch(stream, shares, k.out.columns);
  parallel_for(shares.count, 1, [&](Index share, Index) {
    const Shares::Cut from = shares.cut_before(share);
    const Shares::Cut to = shares.cut_before(share + 1);
    scratch.pieces.note(share, from, to);
    for (Index head = 0; head < k.heads(); ++head) {
      each_tile<kVectors>(head, head * k.head_width(), (head + 1) * k.head_width(),
                          [&](auto tile) { reduce_share(k, tile, from, to, scratch.pieces, share); });
    }
  });
  parallel_for(scratch.pieces.closed.size, grain_for(k.out.columns), [&](Index begin, Index end) {
    for (Index share = begin; share < end; ++share) join_pieces(k, shares, scratch.pieces, share);
  });
}

/// A mean's gradient, divided ahead of the sum that returns it.
struct DividedRows : SegmentSum {
  Matrix<float> divided;

  Tasks work() const { return {rows.rows, rows.columns}; }
};

WEIR_INLINE void compute(const DividedRows& k, Index row, Team team) {
  const float factor = inverse_length(k.reduction.averaged, row);
  team.each(k.rows.columns, [&](Lanes at) { at.store(k.divided.row(row), factor * at(k.rows.row(row))); });
}

}  // namespace aggregation

template <class Reduction>
void execute(Target, Stream stream, const SegmentReduce<Reduction>& k) {
  aggregation::reduce(stream, k);
}

inline void execute(Target, Stream stream, SegmentSum k) {
  // Looking up a length costs each place a cache line, which can be more than a pass over the rows.
  Scratch<float> scratch;
  if (k.reduction.averaged.offsets && k.segments.places * aggregation::kLine > 2 * k.rows.size()) {
    scratch = Scratch<float>(stream, k.rows.size());
    const Matrix<float> divided = scratch.matrix(k.rows.rows, k.rows.columns);
    execute(Target{}, stream, aggregation::DividedRows{k, divided});
    k.rows = divided;
    k.reduction.averaged = {};
  }
  aggregation::reduce(stream, k);
}

inline void execute(Target, Stream, const EdgeDot& k) {
  const Index places = k.segments.offsets[k.segments.count()];
  parallel_for(places, aggregation::share_size(places, k.own.columns),
               [&](Index begin, Index end) { aggregation::dot_places(k, begin, end); });
}

inline void execute(Target, Stream stream, const Gather& k) {
  execute(Target{}, stream, aggregation::GatherRows{k});
}

WEIR_END_KERNELS

WEIR_KERNEL(SegmentSum)
WEIR_KERNEL(SegmentMax)
WEIR_KERNEL(SegmentMatches)
WEIR_KERNEL(EdgeDot)
WEIR_KERNEL(Gather)
