#pragma once

#include "kernels/segment/segments.h"

namespace weir::kernels {

/// The attention of a GAT layer. For each head, over the edges j -> i that reach node i:
///
///     weights = softmax(LeakyReLU(target_scores[i] + source_scores[j]) + bias[edge])
///
/// Scores are given per node, so no edge ever holds a row of features.
struct GatSoftmax {
  Matrix<const float> target_scores;  ///< [nodes, heads]
  Matrix<const float> source_scores;  ///< [nodes, heads]
  Span<const float> bias;             ///< [edges], optional
  Segments incoming;
  float negative_slope;
  Matrix<float> weights;  ///< [edges, heads]; padding edges are left unwritten

  void check() const {
    incoming.check();
    require(target_scores.rows == incoming.count() && target_scores.columns == source_scores.columns,
            "the scores ", target_scores, " and ", source_scores, " do not fit a graph of ", incoming.count(),
            " nodes");
    require(weights.rows == incoming.places && weights.columns == target_scores.columns &&
                (!bias || bias.size == weights.rows),
            "the weights ", weights, " and the bias ", bias, " do not fit ", incoming.places, " edges");
  }
  Grid work() const { return {target_scores.rows, target_scores.columns, 4 * incoming.usual_length()}; }
};

/// Gives each edge's gradients. Those of the source scores and the bias are then sums of them.
struct GatSoftmaxBackward {
  GatSoftmax forward;
  Matrix<const float> grad_weights;
  Matrix<float> grad_logits;         ///< [edges, heads], overwritten: just before the softmax
  Matrix<float> grad_pairs;          ///< [edges, heads], overwritten: just before the LeakyReLU
  Matrix<float> grad_target_scores;  ///< optional

  void check() const {
    require(same_shape(grad_weights, forward.weights) && same_shape(grad_logits, forward.weights) &&
                same_shape(grad_pairs, forward.weights),
            "the gradients ", grad_weights, ", ", grad_logits, " and ", grad_pairs, " do not fit ",
            forward.weights);
  }
  Grid work() const { return forward.work(); }
};

}  // namespace weir::kernels
