#pragma once

#include "kernels/segment/segments.h"

namespace weir::kernels {

/// The sum of each member's row times its weight. With several heads, each weighs its own share of the
/// columns.
struct WeightedRows {
  Matrix<const float> weights;  ///< [edges, heads], optional

  /// Optional, for the backward of a mean: each row is also divided by the length of its segment here.
  Segments averaged{};
};

/// The largest of the members' rows, column by column.
struct LargestRow {
  Matrix<const float> ceiling;  ///< [segments, width], optional: values from this up count as minus infinity
};

/// The sum of `values[member]`, or of ones, over the members whose row equals the segment's `own`. It counts
/// the ties of a maximum, and on the reversed graph it returns the maximum's gradient to them.
struct MatchingRows {
  Matrix<const float> own;     ///< [segments, width]
  Matrix<const float> values;  ///< like the rows, optional
};

/// out[s] = a reduction over the rows of segment s. An empty segment gives zeros.
///
/// The work is cut into equal shares whatever the lengths, and partial sums are added in order and with
/// compensation. So twenty million rows lose no accuracy, and every run gives the same bits. See
/// docs/kernels/segment.md.
template <class Reduction>
struct SegmentReduce {
  Reduction reduction;
  Matrix<const float> rows;  ///< [members, width]
  Segments segments;
  Matrix<float> out;  ///< [segments, width]
  bool mean = false;  ///< whether to divide by the segment's length
  Write write = Write::kAssign;

  WEIR_ANYWHERE Index heads() const {
    if constexpr (std::is_same_v<Reduction, WeightedRows>)
      return reduction.weights ? reduction.weights.columns : 1;
    return 1;
  }
  WEIR_ANYWHERE Index head_width() const { return out.columns / heads(); }

  void check() const {
    segments.check();
    require(out.rows == segments.count() && out.columns == rows.columns, "cannot reduce ", rows, " over ",
            segments.count(), " segments into ", out);
    require(segments.members || segments.places <= rows.rows, rows, " has too few rows for ", segments.places,
            " places");
    require(heads() > 0 && rows.columns % heads() == 0, "the rows ", rows, " do not divide into ", heads(),
            " heads");
    if constexpr (std::is_same_v<Reduction, WeightedRows>) {
      require(!reduction.averaged.offsets || reduction.averaged.count() == rows.rows, rows,
              " needs a length for each row");
    }
  }
};

using SegmentSum = SegmentReduce<WeightedRows>;
using SegmentMax = SegmentReduce<LargestRow>;
using SegmentMatches = SegmentReduce<MatchingRows>;

/// out[edge, head] += own[segment, head] . rows[member, head]: the gradient of a weighted sum's weights.
struct EdgeDot {
  Matrix<const float> own;   ///< [segments, width]
  Matrix<const float> rows;  ///< [members, width]
  Segments segments;
  Matrix<float> out;  ///< [edges, heads]

  WEIR_ANYWHERE Index head_width() const { return own.columns / out.columns; }

  void check() const {
    segments.check();
    require(own.rows == segments.count() && own.columns == rows.columns && out.columns > 0 &&
                own.columns % out.columns == 0,
            "cannot multiply ", own, " and ", rows, " along the edges ", out);
  }
};

/// out[i] = rows[indices[i]], or zeros where the index is no row, such as `kNone`.
struct Gather {
  Matrix<const float> rows;
  Span<const Index> indices;
  Matrix<float> out;
  Write write = Write::kAssign;

  /// Optional, for the backward of a mean: each row is divided by the length of its segment here.
  Segments averaged{};

  /// Optional, for the backward of a maximum: zeros also wherever `own[i]` differs from `maxima[indices[i]]`.
  Matrix<const float> own;
  Matrix<const float> maxima;

  void check() const {
    require(!averaged.offsets || averaged.count() == rows.rows, rows, " needs a length for each row");
    require(!own || (same_shape(own, out) && same_shape(maxima, rows)), own, " and ", maxima, " do not fit ",
            out, " and ", rows);
    require(out.rows == indices.size && out.columns == rows.columns, "cannot gather ", indices, " of ", rows,
            " into ", out);
  }
};

}  // namespace weir::kernels
