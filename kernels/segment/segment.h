#pragma once

#include "kernels/segment/segments.h"

namespace weir::kernels {

/// The sum of each member's row times its weight. With several heads, each weighs its own share of the
/// columns.
struct WeightedRows {
  Matrix<const float> weights;  ///< [edges, heads], optional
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
/// Long segments are reduced in fixed blocks first, and the blocks are summed with compensation. So the work
/// is spread whatever the lengths, twenty million rows lose no accuracy, and every run gives the same bits.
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

  void check() const {
    segments.check();
    require(out.rows == segments.count() && out.columns == rows.columns, "cannot reduce ", rows, " over ",
            segments.count(), " segments into ", out);
    require(segments.members || segments.places <= rows.rows, rows, " has too few rows for ", segments.places,
            " places");
    require(heads() > 0 && rows.columns % heads() == 0, "the rows ", rows, " do not divide into ", heads(),
            " heads");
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

  void check() const {
    segments.check();
    require(own.rows == segments.count() && own.columns == rows.columns && out.columns > 0 &&
                own.columns % out.columns == 0,
            "cannot multiply ", own, " and ", rows, " along the edges ", out);
  }
  Tasks work() const { return {own.rows * out.columns, own.columns / out.columns * segments.usual_length()}; }
};

/// out[s] = rows[s] / the length of segment s, or zeros where it is empty: the first half of a mean's
/// backward.
struct DivideByLength {
  Matrix<const float> rows;
  Segments segments;
  Matrix<float> out;

  void check() const {
    require(same_shape(rows, out) && rows.rows == segments.count(), rows, " and ", out, " do not fit ",
            segments.count(), " segments");
  }
  Grid work() const { return {out.rows, out.columns}; }
};

/// out[i] = rows[indices[i]], or zeros where the index is no row, such as `kNone`.
struct Gather {
  Matrix<const float> rows;
  Span<const Index> indices;
  Matrix<float> out;
  Write write = Write::kAssign;

  /// Optional, for the backward of a maximum: zeros also wherever `own[i]` differs from `maxima[indices[i]]`.
  Matrix<const float> own;
  Matrix<const float> maxima;

  void check() const {
    require(!own || (same_shape(own, out) && same_shape(maxima, rows)), own, " and ", maxima, " do not fit ",
            out, " and ", rows);
    require(out.rows == indices.size && out.columns == rows.columns, "cannot gather ", indices, " of ", rows,
            " into ", out);
  }
  Grid work() const { return {out.rows, out.columns}; }
};

}  // namespace weir::kernels
