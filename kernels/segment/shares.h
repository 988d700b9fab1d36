#pragma once

#include "engine/memory.h"
#include "kernels/segment/segments.h"

// How both devices cut segments of any lengths into equal work.

namespace weir::kernels {

/// All the work as one line: the places of segment 0, then `kClosing` positions that stand for writing its
/// result, then the places of segment 1, and so on. A *share* is about `size` positions of the line.
struct Shares {
  static constexpr Index kClosing = 4;

  /// A segment of up to this many places is never split between shares.
  static constexpr Index kWhole = 1024;

  /// Where one share ends and the next begins.
  struct Cut {
    Index position;
    Index segment;  ///< the one at that position, or their count if the line has ended
    bool splits;    ///< whether that segment began earlier
  };

  static Index line_length(const Segments& segments) { return segments.places + kClosing * segments.count(); }

  Shares(const Segments& segments, Index positions)
      : offsets(segments.offsets),
        size(positions),
        count(ceil_div(line_length(segments), positions)),
        may_split(segments.longest > kWhole) {}

  WEIR_ANYWHERE Index start(Index segment) const { return offsets[segment] + kClosing * segment; }

  /// The place that a position stands for, if it lies within this segment.
  WEIR_ANYWHERE static Index place_at(Index position, Index segment) { return position - kClosing * segment; }

  /// The last segment in [low, high] that starts at or before the position.
  WEIR_ANYWHERE Index segment_at(Index position, Index low, Index high) const {
    while (low < high) {
      const Index middle = (low + high + 1) / 2;
      const bool reached = start(middle) <= position;
      low = reached ? middle : low;
      high = reached ? high : middle - 1;
    }
    return low;
  }

  /// A cut that would fall within a short segment moves back to its start.
  WEIR_ANYWHERE Cut cut_before(Index share) const {
    const Index position = share * size;
    const Index segment = segment_at(position, 0, offsets.size - 1);
    const bool splits = may_split && segment < offsets.size - 1 && start(segment) < position &&
                        offsets[segment + 1] - offsets[segment] > kWhole;
    return {splits ? position : start(segment), segment, splits};
  }

  Span<const Index> offsets;
  Index size;
  Index count;
  bool may_split;
};

/// The partial results of the segments that are split. A share has two at most: one of the segment that it
/// closes, and one of the segment that it leaves open.
struct Pieces {
  Span<Index> closed;  ///< [shares]: the split segment that each closes, or `kNone`
  Matrix<float> rows;  ///< [2 * shares, width]

  WEIR_ANYWHERE float* closing(Index share) const { return rows.row(2 * share); }
  WEIR_ANYWHERE float* open(Index share) const { return rows.row(2 * share + 1); }

  /// What a share holds of the segment that share `last` closes.
  WEIR_ANYWHERE const float* towards(Index last, Index share) const {
    return share == last ? closing(share) : open(share);
  }

  WEIR_ANYWHERE void note(Index share, Shares::Cut from, Shares::Cut to) const {
    if (closed) closed[share] = from.splits && from.segment < to.segment ? from.segment : kNone;
  }
};

/// Owns the `Pieces`, which are absent where no segment can be split.
class PieceScratch {
 public:
  PieceScratch(Stream stream, const Shares& shares, Index width) {
    if (!shares.may_split) return;
    closed_ = Scratch<Index>(stream, shares.count);
    rows_ = Scratch<float>(stream, 2 * shares.count * width);
    pieces = {closed_.span(), rows_.matrix(2 * shares.count, width)};
  }

  Pieces pieces;

 private:
  Scratch<Index> closed_;
  Scratch<float> rows_;
};

}  // namespace weir::kernels
