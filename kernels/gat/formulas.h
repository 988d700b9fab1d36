// What every path through a GAT layer shares. It follows `kernels/small_graphs/workshop.h`.

WEIR_BEGIN_KERNELS
namespace graphs {

inline constexpr float kAdjacencyFloor = 1e-6F;

/// Where a running maximum starts. It is finite, so that an edge bias of minus infinity masks its edge.
inline constexpr float kLowestLogit = -FLT_MAX;

/// The LeakyReLU's slope at the sum of two scores.
WEIR_INLINE Floats leak(const Gat& k, Floats pair) {
  return select(pair > 0.0F, 1.0F, k.options.negative_slope);
}

/// What an edge's given number adds to its logits, and the slope of that.
WEIR_INLINE Floats edge_logit(const Gat& k, Floats given) {
  return k.options.bias_from_adjacency ? log(given + kAdjacencyFloor) : given;
}
WEIR_INLINE float edge_slope(const Gat& k, Index edge) {
  return k.options.bias_from_adjacency ? 1 / (k.edge_bias[edge] + kAdjacencyFloor) : 1;
}

/// What turns a node's exponentials into weights.
WEIR_INLINE Floats share_of(Floats total) { return select(total == 0.0F, 0.0F, 1.0F / total); }

WEIR_INLINE float fold_share(const Gat& k) { return 1 / static_cast<float>(k.folds()); }

/// Stores a strip of `out`. `mixed(strip)` gives the weighted sum on a strip of the values.
template <class S, class Mixed>
WEIR_INLINE void store_output(const Gat& k, Index node, const S& at, const Mixed& mixed) {
  auto total = S::Values::all(0.0F);
  for (int fold = 0; fold < k.folds(); ++fold) total += mixed(moved(at, fold));
  const auto x = fold_share(k) * total + at(k.bias.data);
  const auto elu = [&](int i) { return select(x.parts[i] > 0.0F, x.parts[i], decay(x.parts[i]) - 1.0F); };
  at.store(k.out.row(node), k.options.elu ? S::Values::of(elu) : x);
}

/// The gradient just before the ELU, on a strip that counts from the column `first`.
template <class S>
WEIR_INLINE typename S::Values grad_before_elu(const GatBackward& k, Index node, const S& at, int first = 0) {
  const auto grad = at(k.grad_out.row(node) + first);
  if (!k.forward.options.elu) return grad;
  const auto y = at(k.forward.out.row(node) + first);
  return grad * S::Values::of([&](int i) { return select(y.parts[i] > 0.0F, 1.0F, y.parts[i] + 1.0F); });
}

/// A node's values, and the gradients of its two scores for each head.
struct ScoredValue {
  const float* values;
  const float* as_target;
  const float* as_source;
};

/// The gradient of one head's attention from the nodes `begin` to `end`, on a strip of the head's width.
template <class S, class Number, class Node>
WEIR_INLINE void store_attention_sums(const Gat& k, int head, const S& at, float* sums, Number begin,
                                      Number end, const Node& node_at) {
  auto as_target = S::Values::all(0.0F);
  auto as_source = as_target;
  for (Number number = begin; number < end; ++number) {
    const ScoredValue node = node_at(number);
    const auto value = at(node.values + head * k.head_width());
    as_target += node.as_target[head] * value;
    as_source += node.as_source[head] * value;
  }
  at.store(sums + 2 * head * k.head_width(), as_target);
  at.store(sums + (2 * head + 1) * k.head_width(), as_source);
}

/// The parameters' gradients are summed over a group of nodes at a time, and then over the groups.
struct ParameterSums {
  Scratch<float> memory;
  Matrix<float> attention;  ///< [groups, heads * 2 * head width]
  Matrix<float> bias;       ///< [groups, out width]

  ParameterSums(Stream stream, const Gat& k, Index groups)
      : memory(stream, groups * (2 * k.width() + k.out_width())),
        attention(memory.matrix(groups, 2 * k.width())),
        bias{attention.row(groups), groups, k.out_width()} {}

  void add_to_gradients(Stream stream, const GatBackward& k) const {
    if (k.grad_attention) run(stream, add_rows(attention, k.grad_attention));
    if (k.grad_bias) run(stream, add_rows(bias, k.grad_bias));
  }
};

inline bool can_be_wide(const Gat& k) {
  return can_be_wide(k.head_width(), k.values, k.attention, k.bias, k.out, Matrix<float>{k.saved.data});
}
inline bool can_be_wide(const GatBackward& k) {
  return can_be_wide(k.forward) && can_be_wide(0, k.grad_out, k.grad_values);
}

}  // namespace graphs
WEIR_END_KERNELS
