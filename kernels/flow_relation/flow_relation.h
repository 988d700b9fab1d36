#pragma once

#include <algorithm>

#include "kernels/segment/segments.h"

// Aggregation over a graph whose edges are never listed. Two flows are neighbours when they share a source or
// share a destination. So a flow's neighbours are
//
//     its source's flows + its destination's flows - the flows of that pair - itself,
//
// and a summary of each such group, which the segment kernels make, is all that a flow needs.

namespace weir::kernels {

/// One of the three groupings of the flows. A flow's key is a row of `summaries`, or `kNone` for padding, or:
///
///   kAlone        the flow is its group's only member, so no summary need be made
///   table_key(r)  the group has members elsewhere too, and its summary is row r of `table`
struct Side {
  Span<const Index> keys;         ///< [flows]
  Matrix<const float> summaries;  ///< [groups, ...]
  Matrix<const float> table;      ///< optional

  static constexpr Index kAlone = -2;

  /// It is its own inverse, and negative for any other kind of key.
  WEIR_ANYWHERE static constexpr Index table_key(Index row) { return -3 - row; }

  /// Null for a flow that is alone.
  WEIR_ANYWHERE const float* of(Index flow) const {
    const Index key = keys[flow];
    if (key == kAlone) return nullptr;
    return key >= 0 ? summaries.row(key) : table.row(table_key(key));
  }
};

struct Sides {
  Side sources;
  Side destinations;
  Side pairs;

  WEIR_ANYWHERE bool is_padding(Index flow) const { return sources.keys[flow] == kNone; }

  void check(Index flows, Index width) const {
    for (const Side& side : {sources, destinations, pairs}) {
      require(side.keys.size == flows && side.summaries.columns == width &&
                  (!side.table || side.table.columns == width),
              "the keys ", side.keys, " and summaries ", side.summaries, " do not fit ", flows,
              " flows and a width of ", width);
    }
  }
};

/// Lists the groups of all three sides as one set of segments, so that one reduction summarises them all.
struct StackSides {
  Segments sides[3];
  Span<Index> offsets;  ///< [all the groups + 1]
  Span<Index> members;  ///< [all the places]
  Span<float> sizes;    ///< [all the groups]

  void check() const {
    for (const Segments& side : sides) side.check();
    require(sizes.size == sides[0].count() + sides[1].count() + sides[2].count() &&
                offsets.size == sizes.size + 1 &&
                members.size == sides[0].places + sides[1].places + sides[2].places,
            "the offsets ", offsets, ", members ", members, " and sizes ", sizes, " do not fit three sides");
  }
  Grid work() const {
    Index columns = 0;
    for (const Segments& side : sides) columns = std::max({columns, side.offsets.size, side.places});
    return {3, columns, 4};
  }
};

/// out[i] = 1 / how many of its neighbours send, or 1 if none does.
struct InverseDegrees {
  Sides senders;              ///< how many of each group send
  Span<const float> sending;  ///< [flows] of ones and zeros, optional
  Span<float> out;            ///< [flows]

  void check() const {
    senders.check(out.size, 1);
    require(!sending || sending.size == out.size, "the senders ", sending, " do not fit ", out);
  }
  Grid work() const { return {1, out.size, 4}; }
};

/// out[i] = receiving[i] * the sum of sending[j] * rows[j] over the neighbours j. The relation is symmetric,
/// so the backward is this kernel with the two weights swapped.
struct NeighbourSum {
  Matrix<const float> rows;     ///< [flows, width]
  Sides sums;                   ///< of sending * rows
  Span<const float> sending;    ///< [flows], optional
  Span<const float> receiving;  ///< [flows], optional
  Matrix<float> out;
  Write write = Write::kAssign;

  void check() const {
    sums.check(rows.rows, rows.columns);
    require(same_shape(rows, out) && (!sending || sending.size == rows.rows) &&
                (!receiving || receiving.size == rows.rows),
            "the weights ", sending, " and ", receiving, " and the output ", out, " do not fit ", rows);
  }
  Grid work() const { return {out.rows, out.columns, 4}; }
};

/// Completes the summary for a maximum: [largest | second largest], where equal values count apart.
struct FinishTopTwo {
  Matrix<const float> ties;  ///< [groups, width]: how many members equal the largest
  Matrix<float> top_two;  ///< [groups, 2 * width], with the largest value below the first in its second half

  void check() const {
    require(top_two.rows == ties.rows && top_two.columns == 2 * ties.columns, ties, " does not fit ",
            top_two);
  }
  Grid work() const { return {ties.rows, ties.columns}; }
};

/// out[i] = the largest of the neighbours' rows. A row of minus infinity sends nothing, and nothing gives
/// zeros.
struct NeighbourMax {
  Matrix<const float> rows;
  Sides top_two;
  Matrix<float> out;

  void check() const {
    top_two.check(rows.rows, 2 * rows.columns);
    require(same_shape(rows, out), "cannot aggregate ", rows, " into ", out);
  }
  Grid work() const { return {out.rows, out.columns, 4}; }
};

/// out[i] = the sum of `values[j]`, or of ones, over the neighbours j whose `rows[j]` equals `own[i]`. It
/// counts the ties of `NeighbourMax`, and returns its gradient to them. In both uses a match is one of a
/// group's top two.
struct NeighbourMatches {
  Matrix<const float> own;
  Matrix<const float> rows;
  Matrix<const float> values;  ///< optional
  Sides top_two;
  Sides matches;  ///< the same sum over each group's members, for each of its top two
  Matrix<float> out;
  Write write = Write::kAssign;

  void check() const {
    top_two.check(rows.rows, 2 * rows.columns);
    matches.check(rows.rows, 2 * rows.columns);
    require(same_shape(rows, own) && same_shape(rows, out) && (!values || same_shape(rows, values)), own,
            ", ", values, " and ", out, " do not fit ", rows);
  }
  Grid work() const { return {out.rows, out.columns, 12}; }
};

}  // namespace weir::kernels
