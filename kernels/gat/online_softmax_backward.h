// The backward of `online_softmax.h`, which gives its formulas: a pass over the targets, one walk along the
// outgoing edges, and a pass over the sources.

WEIR_BEGIN_KERNELS
namespace graphs {

struct BackwardWalk : ByHead {
  GatBackward backward;
  Matrix<float> plain, leaked;  ///< like the values: each source's sums
  Matrix<float> grad_scores;    ///< [nodes, 2 * heads]: as a target, then as a source
};

template <class S>
struct PrepareTargets : BackwardWalk {};

template <class S>
WEIR_INLINE void compute(const PrepareTargets<S>& w, Index node, Lanes heads) {
  heads.each_column([&](Index head) {
    const Index first = head * w.k.head_width();
    const float share = w.saved.shares(node, head);
    auto with_mixed = S::Values::all(0.0F);
    auto with_tangent = with_mixed;
    along<S>(w.k.head_width(), [&](const S& at) {
      const auto grad =
          fold_share(w.k) * grad_before_elu(w.backward, node, at, w.k.out_column(static_cast<int>(head)));
      at.store(&w.grads(node, first), share * grad);
      with_mixed += grad * at(&w.saved.mixed(node, first));
      with_tangent += grad * at(&w.saved.tangents(node, first));
    });
    w.records(node, head) = w.saved.target_scores(node, head);
    w.records(node, w.k.heads() + head) = w.saved.tops(node, head);
    w.records(node, 2 * w.k.heads() + head) = share * sum_of(with_mixed);
    w.grad_scores(node, head) = sum_of(with_tangent);
  });
}

struct WalkSources : BackwardWalk {};

template <class S>
WEIR_INLINE void compute(const WalkSources& w, Index node, const S& at) {
  const auto sums = over_edges<Return<S>>(w, node, at);
  at.store(w.plain.row(node), sums.plain);
  at.store(w.leaked.row(node), sums.leaked);
  at.store_heads(&w.grad_scores(node, w.k.heads()), sums.leaked_number);
}

template <class S>
struct FinishSources : BackwardWalk {};

template <class S>
WEIR_INLINE void compute(const FinishSources<S>& w, Index node, Lanes heads) {
  heads.each_column([&](Index head) {
    const Index first = head * w.k.head_width();
    const float as_target = w.grad_scores(node, head);
    const float as_source = dot_along<S>(&w.k.values(node, first), &w.leaked(node, first), w.k.head_width()) -
                            w.grad_scores(node, w.k.heads() + head);
    w.grad_scores(node, w.k.heads() + head) = as_source;
    along<S>(w.k.head_width(), [&](const S& at) {
      write_strip(w.backward.write, at, &w.backward.grad_values(node, first),
                  at(&w.plain(node, first)) + as_target * at(w.k.attention.row(2 * head)) +
                      as_source * at(w.k.attention.row(2 * head + 1)));
    });
  });
}

inline constexpr Index kGroupNodes = 32;

/// A row is one head of one group of nodes.
struct SumGroups : BackwardWalk {
  Matrix<float> attention_sums, bias_sums;
};

template <class S>
WEIR_INLINE void compute(const SumGroups& w, Index row, const S& at) {
  const Gat& k = w.k;
  const Index group = row / k.heads();
  const auto head = static_cast<int>(row - group * k.heads());
  const Index begin = group * kGroupNodes;
  const Index end = std::min(begin + kGroupNodes, k.values.rows);
  store_attention_sums(k, head, at, w.attention_sums.row(group), begin, end, [&](Index node) {
    return ScoredValue{k.values.row(node), w.grad_scores.row(node), &w.grad_scores(node, k.heads())};
  });
  if (k.options.average && head > 0) return;
  auto total = S::Values::all(0.0F);
  for (Index node = begin; node < end; ++node)
    total += grad_before_elu(w.backward, node, at, k.out_column(head));
  at.store(&w.bias_sums(group, k.out_column(head)), total);
}

/// Only the edge bias needs a dot product for each edge. A team owns one place, so a hub is no burden.
struct DifferentiateEdgeBias : BackwardWalk {
  Tasks work() const { return {edges.places, 2 * k.width()}; }
};

WEIR_INLINE void compute(const DifferentiateEdgeBias& w, Index place, Team team) {
  const Gat& k = w.k;
  const Index source = lower_bound(w.edges.offsets, place + 1) - 1;
  if (source == w.edges.count()) return;
  const Index target = w.edges.member(place);
  float total = 0;
  for (int head = 0; head < k.heads(); ++head) {
    const Index first = head * k.head_width();
    const float* record = &w.records(target, head);
    const Floats pair = record[0] + w.saved.source_scores(source, head);
    const Floats weight = decay(pair * leak(k, pair) + w.bias_at(place) - record[k.heads()]);
    const float product = dot(team, &w.grads(target, first), &k.values(source, first), k.head_width());
    total += max_of_lanes(weight) * (product - record[2 * k.heads()]);
  }
  const Index edge = w.edges.edge(place);
  if (team.leads()) w.backward.grad_edge_bias[edge] += total * edge_slope(k, edge);
}

template <class S>
void online_softmax(Stream stream, const GatBackward& backward) {
  const Gat& k = backward.forward;
  const Index nodes = k.values.rows;
  const Scratch<float> wide(stream, 3 * nodes * k.width());
  const Scratch<float> records(stream, nodes * 3 * k.heads() + kSlack);
  const Scratch<float> grad_scores(stream, nodes * 2 * k.heads());
  const Matrices<float> rows = wide.matrices(3, nodes, k.width());
  BackwardWalk walk{{{k, Saved(k), k.graph.outgoing, {}, rows[0], records.matrix(nodes, 3 * k.heads())}},
                    backward,
                    rows[1],
                    rows[2],
                    grad_scores.matrix(nodes, 2 * k.heads())};
  execute(Target{}, stream, PrepareTargets<S>{walk});
  const Scratch<float> chunks = sum_chunks<Return<S>, S>(stream, walk);
  on_strips<S>(stream, WalkSources{walk}, nodes, k.width());
  execute(Target{}, stream, FinishSources<S>{walk});
  if (backward.grad_edge_bias) execute(Target{}, stream, DifferentiateEdgeBias{walk});

  const Index groups = ceil_div(nodes, kGroupNodes);
  const ParameterSums sums(stream, k, groups);
  on_strips<S>(stream, SumGroups{walk, sums.attention, sums.bias}, groups * k.heads(), k.head_width());
  sums.add_to_gradients(stream, backward);
}

}  // namespace graphs
WEIR_END_KERNELS
