#pragma once

#include "kernels/diffpool/diffpool.h"

namespace weir::kernels {

/// out = D^-1/2 A D^-1/2 for each dense A, where D holds the sums of its rows plus `kDegreeFloor`.
struct NormalizeAdjacency {
  Matrices<const float> adjacency;  ///< [graphs, nodes, nodes]
  Matrix<float> scales;             ///< [graphs, nodes]: D^-1/2
  Matrices<float> out;

  void check() const {
    require(adjacency.rows() == adjacency.columns() && same_shape(adjacency, out) &&
                scales.rows == out.count && scales.columns == out.rows(),
            "cannot normalise ", adjacency, " into ", out, " and ", scales);
  }
  Tasks work() const { return {scales.size(), scales.columns}; }
};

struct NormalizeAdjacencyBackward {
  Matrix<const float> scales;
  Matrices<const float> out;
  Matrices<const float> grad_out;
  Matrices<float> grad_adjacency;
  Write write = Write::kAdd;

  void check() const {
    require(same_shape(grad_out, out) && same_shape(grad_adjacency, out), "the gradients ", grad_out, " and ",
            grad_adjacency, " do not fit ", out);
  }
  Tasks work() const { return {scales.size(), 8 * scales.columns}; }
};

}  // namespace weir::kernels
