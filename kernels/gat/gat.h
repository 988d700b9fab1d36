#pragma once

#include "kernels/small_graphs/graph.h"

namespace weir::kernels {

struct GatOptions {
  bool average = false;  ///< whether the heads are averaged, and not joined
  bool elu = false;      ///< whether an ELU follows the bias

  /// Whether the edge bias is given as an adjacency A, and stands for log(A + 1e-6).
  bool bias_from_adjacency = false;

  float negative_slope = 0.2F;
};

/// A GAT layer after its linear map. For each head, over the edges j -> i that reach node i:
///
///     weights = softmax(LeakyReLU(attention[0] . values[i] + attention[1] . values[j]) + edge_bias)
///     mixed[i] = the sum of weights * values[j], or zeros if there is no such edge
///     out = the heads of mixed, joined or averaged, + bias
///
/// Nothing is kept for each edge: the backward works the weights out again. See docs/kernels/gat.md.
struct Gat {
  Matrix<const float> values;     ///< [nodes, heads * head width]
  Matrix<const float> attention;  ///< [heads * 2, head width]
  Matrix<const float> bias;       ///< [1, out width]
  Span<const float> edge_bias;    ///< [edges], optional
  GraphView graph;
  GatOptions options;
  Matrix<float> out;  ///< [nodes, out width]
  Span<float> saved;  ///< [saved_size()], if a backward will follow

  WEIR_ANYWHERE int heads() const { return static_cast<int>(attention.rows / 2); }
  WEIR_ANYWHERE int head_width() const { return static_cast<int>(attention.columns); }
  WEIR_ANYWHERE int width() const { return static_cast<int>(values.columns); }
  WEIR_ANYWHERE int out_width() const { return static_cast<int>(out.columns); }

  /// How many heads each column of `out` is the mean of.
  WEIR_ANYWHERE int folds() const { return options.average ? heads() : 1; }

  /// Where a head's columns start in `out`.
  WEIR_ANYWHERE int out_column(int head) const { return options.average ? 0 : head * head_width(); }

  /// Two rows like the values and four numbers a head for each node, and room for a vector to overhang.
  Index saved_size() const { return values.rows * (2 * values.columns + 2 * attention.rows) + 16; }

  void check() const {
    graph.check();
    require(attention.size() > 0 && attention.rows % 2 == 0 && attention.size() == 2 * values.columns &&
                values.rows == graph.nodes(),
            "the values ", values, " and attention ", attention, " do not fit a graph of ", graph.nodes(),
            " nodes");
    require(out.rows == values.rows && out.columns * folds() == values.columns && bias.rows == 1 &&
                bias.columns == out.columns && (!saved || saved.size == saved_size()),
            "the output ", out, " and bias ", bias, " do not fit ", heads(), " heads over ", values);
    require(!edge_bias || edge_bias.size == graph.incoming.places, "the edge bias ", edge_bias,
            " does not fit ", graph.incoming.places, " edges");
  }
};

struct GatBackward {
  Gat forward;
  Matrix<const float> grad_out;
  Matrix<float> grad_values;
  Write write;                 ///< of `grad_values`
  Span<float> grad_attention;  ///< optional, as are the next two
  Span<float> grad_bias;
  Span<float> grad_edge_bias;

  void check() const {
    require(same_shape(grad_out, forward.out) && same_shape(grad_values, forward.values) &&
                forward.saved.size == forward.saved_size(),
            "the gradients ", grad_out, " and ", grad_values, " and the saved ", forward.saved,
            " do not fit ", forward.values);
  }
};

}  // namespace weir::kernels
