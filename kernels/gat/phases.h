// A GAT layer on one part of a graph, as phases that pass a weight for each edge and head through the
// workspace. With a block for each part, those weights never leave shared memory. It follows `formulas.h`.
WEIR_BEGIN_KERNELS
namespace graphs {

template <class S>
struct GatPlan {
  GatBackward backward;  ///< a forward sets only `backward.forward`
  Matrix<float> attention_sums{}, bias_sums{};

  Surveyor space{};
  LocalGraph graph{space, k().graph.parts};
  Plot values = space.matrix(graph.nodes, k().width());
  Plot attention = space.matrix(2, k().width());  // by side, so that its columns line up with the values'
  Plot target_scores = space.by_head(graph.nodes, k().heads());
  Plot source_scores = space.by_head(graph.nodes, k().heads());
  Plot logits = space.by_head(k().graph.parts.edges, k().heads());  // then their exponentials, then gradients
  Plot weights = space.by_head(k().graph.parts.edges, k().heads());
  Index forward_floats = space.used;

  Plot grad_mixed = space.matrix(graph.nodes, k().out_width());
  Plot grad_weights = space.by_head(k().graph.parts.edges, k().heads());
  Plot grad_target_scores = space.by_head(graph.nodes, k().heads());
  Plot grad_source_scores = space.by_head(graph.nodes, k().heads());

  WEIR_ANYWHERE const Gat& k() const { return backward.forward; }
  WEIR_INLINE Matrix<const float> values_of(Index part) const {
    return k().values.row_range(part * graph.nodes, graph.nodes);
  }
};

struct Load {};
template <class S, class Shop>
WEIR_INLINE void phase(Load, const GatPlan<S>& p, Index part, const Shop& shop) {
  const Gat& k = p.k();
  stage<S>(shop, p.values, p.values_of(part));
  shop.template strips<S>(2 * k.heads(), k.head_width(), k.head_width(), [&](int row, const S& at) {
    at.store(rows_at(shop, p.attention)[row % 2] + row / 2 * k.head_width(), at(k.attention.row(row)));
  });
  p.graph.load(shop, k.graph, part, k.edge_bias);
}

struct Score {};
template <class S, class Shop>
WEIR_INLINE void phase(Score, const GatPlan<S>& p, Index part, const Shop& shop) {
  const Gat& k = p.k();
  const Rows<const float> values = staged(shop, p.values, p.values_of(part));
  const Rows<float> attention = rows_at(shop, p.attention);
  const int nodes = p.graph.busy_nodes(shop);
  for (int side = 0; side < 2; ++side) {
    float* scores = list_at(shop, side == 0 ? p.target_scores : p.source_scores);
    shop.template dots<S>(nodes, {k.heads(), k.head_width()}, scores,
                          [&](int node) { return DotRows{attention[side], values[node]}; });
  }
  if (!k.edge_bias) return;
  shop.transform(list_at(shop, p.graph.numbers), p.graph.edges(shop),
                 [&](Floats given) { return edge_logit(k, given); });
}

template <class S, class Shop>
WEIR_INLINE Floats pair_score(const GatPlan<S>& p, const Shop& shop, int target, int source, Lanes at) {
  return at(rows_at(shop, p.target_scores)[target]) + at(rows_at(shop, p.source_scores)[source]);
}

/// Each logit, less the largest of its node. Lanes stand on the heads.
struct Shift {};
template <class S, class Shop>
WEIR_INLINE void phase(Shift, const GatPlan<S>& p, Index, const Shop& shop) {
  shop.lanes(p.graph.nodes, p.k().heads(), [&](int node, Lanes at) {
    const auto logit = [&](int edge, int source) {
      const Floats pair = pair_score(p, shop, node, source, at);
      return pair * leak(p.k(), pair) + list_at(shop, p.graph.numbers)[edge];
    };
    Floats top = kLowestLogit;
    p.graph.each_into(shop, node, [&](int edge, int source) {
      const Floats next = logit(edge, source);
      top = select(next > top, next, top);
    });
    p.graph.each_into(shop, node, [&](int edge, int source) {
      at.store(rows_at(shop, p.logits)[edge], logit(edge, source) - top);
    });
  });
}

/// As one flat list, which fills every lane whatever the degrees and heads.
struct Exponentiate {};
template <class S, class Shop>
WEIR_INLINE void phase(Exponentiate, const GatPlan<S>& p, Index, const Shop& shop) {
  shop.transform(list_at(shop, p.logits), p.graph.edges(shop) * p.k().heads(),
                 [](Floats x) { return decay(x); });
}

struct Weigh {};
template <class S, class Shop>
WEIR_INLINE void phase(Weigh, const GatPlan<S>& p, Index, const Shop& shop) {
  const Rows<float> exponentials = rows_at(shop, p.logits);
  shop.lanes(p.graph.nodes, p.k().heads(), [&](int node, Lanes at) {
    Floats total = 0.0F;
    p.graph.each_into(shop, node, [&](int edge, int) { total += at(exponentials[edge]); });
    const Floats share = share_of(total);
    p.graph.each_into(shop, node, [&](int edge, int) {
      at.store(rows_at(shop, p.weights)[edge], at(exponentials[edge]) * share);
    });
  });
}

struct Mix {};
template <class S, class Shop>
WEIR_INLINE void phase(Mix, const GatPlan<S>& p, Index part, const Shop& shop) {
  const Gat& k = p.k();
  const Rows<const float> values = staged(shop, p.values, p.values_of(part));
  const Rows<float> weights = rows_at(shop, p.weights);
  shop.template strips<S>(p.graph.nodes, k.out_width(), k.head_width(), [&](int node, const S& out_at) {
    store_output(k, part * p.graph.nodes + node, out_at, [&](const S& at) {
      auto mixed = S::Values::all(0.0F);
      p.graph.each_into(
          shop, node, [&](int edge, int source) { mixed += at.of_head(weights[edge]) * at(values[source]); });
      return mixed;
    });
  });
}

struct LoadWithGradient {};
template <class S, class Shop>
WEIR_INLINE void phase(LoadWithGradient, const GatPlan<S>& p, Index part, const Shop& shop) {
  phase(Load{}, p, part, shop);
  p.graph.load_reverse(shop, p.k().graph, part);
  const float share = fold_share(p.k());
  fill<S>(shop, rows_at(shop, p.grad_mixed), p.graph.nodes, p.k().out_width(), [&](int node, const S& at) {
    return share * grad_before_elu(p.backward, part * p.graph.nodes + node, at);
  });
}

struct WeighAndDifferentiateMix {};
template <class S, class Shop>
WEIR_INLINE void phase(WeighAndDifferentiateMix, const GatPlan<S>& p, Index part, const Shop& shop) {
  phase(Weigh{}, p, part, shop);
  const Gat& k = p.k();
  const Rows<const float> values = staged(shop, p.values, p.values_of(part));
  shop.template dots<S>(p.graph.edges(shop), {k.heads(), k.head_width(), k.out_column(1)},
                        list_at(shop, p.grad_weights), [&](int edge) {
                          return DotRows{
                              rows_at(shop, p.grad_mixed)[list_at<int>(shop, p.graph.targets)[edge]],
                              values[list_at<int>(shop, p.graph.sources)[edge]]};
                        });
}

struct DifferentiateSoftmax {};
template <class S, class Shop>
WEIR_INLINE void phase(DifferentiateSoftmax, const GatPlan<S>& p, Index, const Shop& shop) {
  const Rows<float> weights = rows_at(shop, p.weights);
  const Rows<float> grads = rows_at(shop, p.grad_weights);
  shop.lanes(p.graph.nodes, p.k().heads(), [&](int node, Lanes at) {
    Floats mean = 0.0F;
    p.graph.each_into(shop, node, [&](int edge, int) { mean += at(weights[edge]) * at(grads[edge]); });
    Floats total = 0.0F;
    p.graph.each_into(shop, node, [&](int edge, int source) {
      const Floats grad_logit = at(weights[edge]) * (at(grads[edge]) - mean);
      at.store(rows_at(shop, p.logits)[edge], grad_logit);
      total += grad_logit * leak(p.k(), pair_score(p, shop, node, source, at));
    });
    at.store(rows_at(shop, p.grad_target_scores)[node], total);
  });
}

struct DifferentiateLogits {};
template <class S, class Shop>
WEIR_INLINE void phase(DifferentiateLogits, const GatPlan<S>& p, Index part, const Shop& shop) {
  const Gat& k = p.k();
  const Rows<float> grads = rows_at(shop, p.logits);
  shop.lanes(p.graph.nodes, k.heads(), [&](int node, Lanes at) {
    Floats total = 0.0F;
    p.graph.each_out_of(shop, node, [&](int edge, int target) {
      total += at(grads[edge]) * leak(k, pair_score(p, shop, target, node, at));
    });
    at.store(rows_at(shop, p.grad_source_scores)[node], total);
  });
  if (!p.backward.grad_edge_bias) return;
  p.graph.each_edge(shop, k.graph, part, [&](int edge, Index name) {
    float total = 0;
    for (int head = 0; head < k.heads(); ++head) total += grads[edge][head];
    p.backward.grad_edge_bias[name] += total * edge_slope(k, name);
  });
}

struct ReturnToValues {};
template <class S, class Shop>
WEIR_INLINE void phase(ReturnToValues, const GatPlan<S>& p, Index part, const Shop& shop) {
  const Gat& k = p.k();
  const Rows<float> weights = rows_at(shop, p.weights);
  const Rows<float> attention = rows_at(shop, p.attention);
  const Rows<float> grad_mixed = rows_at(shop, p.grad_mixed);
  shop.template strips<S>(p.graph.nodes, k.out_width(), k.head_width(), [&](int node, const S& out_at) {
    for (int fold = 0; fold < k.folds(); ++fold) {
      const S at = moved(out_at, fold);
      auto total = at.of_head(rows_at(shop, p.grad_target_scores)[node]) * at(attention[0]) +
                   at.of_head(rows_at(shop, p.grad_source_scores)[node]) * at(attention[1]);
      p.graph.each_out_of(shop, node, [&](int edge, int target) {
        total += at.of_head(weights[edge]) * out_at(grad_mixed[target]);
      });
      write_strip(p.backward.write, at, p.backward.grad_values.row(part * p.graph.nodes + node), total);
    }
  });
}

/// The sums of the parameters' gradients over some of the part's nodes, as the row `group` of each.
template <class S, class Shop>
WEIR_INLINE void sum_for_parameters(const GatPlan<S>& p, Index part, const Shop& shop, Index group, int begin,
                                    int end) {
  const Gat& k = p.k();
  const Rows<const float> values = staged(shop, p.values, p.values_of(part));
  const int busy_end = std::min(end, p.graph.busy_nodes(shop));
  shop.template strips<S>(k.heads(), k.head_width(), k.head_width(), [&](int head, const S& at) {
    store_attention_sums(k, head, at, p.attention_sums.row(group), begin, busy_end, [&](int node) {
      return ScoredValue{values[node], rows_at(shop, p.grad_target_scores)[node],
                         rows_at(shop, p.grad_source_scores)[node]};
    });
  });
  shop.template strips<S>(1, k.out_width(), k.head_width(), [&](int, const S& at) {
    auto total = S::Values::all(0.0F);
    for (int node = begin; node < end; ++node) total += at(rows_at(shop, p.grad_mixed)[node]);
    at.store(p.bias_sums.row(group), static_cast<float>(k.folds()) * total);
  });
}

template <class... Phases>
struct Sequence {};

using ForwardPhases = Sequence<Load, Score, Shift, Exponentiate, Weigh, Mix>;
using BackwardPhases = Sequence<LoadWithGradient, Score, Shift, Exponentiate, WeighAndDifferentiateMix,
                                DifferentiateSoftmax, DifferentiateLogits, ReturnToValues>;

}  // namespace graphs
WEIR_END_KERNELS
