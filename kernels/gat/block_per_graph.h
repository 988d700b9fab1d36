// The path for a batch of small graphs: a shop takes one of them through all of `phases.h`, with a barrier
// where the lowest rung has a launch.

WEIR_BEGIN_KERNELS
namespace graphs {

template <class S>
struct SmallGat : GatPlan<S> {};

template <class S>
struct SmallGatBackward : GatPlan<S> {};

template <class First, class... Rest, class S, class Shop>
WEIR_INLINE void in_order(Sequence<First, Rest...>, const GatPlan<S>& p, Index part, const Shop& shop) {
  phase(First{}, p, part, shop);
  ((shop.sync(), phase(Rest{}, p, part, shop)), ...);
}

template <class S, class Shop>
WEIR_INLINE void work(const SmallGat<S>& p, Index part, const Shop& shop) {
  in_order(ForwardPhases{}, p, part, shop);
}

template <class S, class Shop>
WEIR_INLINE void work(const SmallGatBackward<S>& p, Index part, const Shop& shop) {
  in_order(BackwardPhases{}, p, part, shop);
  sum_for_parameters(p, part, shop, part, 0, p.graph.nodes);
}

/// It asks for the backward's room, so that both directions take the same path.
inline bool is_small(const Gat& k) { return k.graph.parts.nodes > 0 && GatPlan<Narrow>{{k}}.space.fits(); }

template <class S>
void block_per_graph(Stream stream, const Gat& k) {
  const SmallGat<S> plan{{{k}}};
  run_shops(stream, plan, k.graph.nodes() / k.graph.parts.nodes, plan.forward_floats);
}

template <class S>
void block_per_graph(Stream stream, const GatBackward& k) {
  const Index parts = k.forward.graph.nodes() / k.forward.graph.parts.nodes;
  const ParameterSums sums(stream, k.forward, parts);
  const SmallGatBackward<S> plan{{k, sums.attention, sums.bias}};
  run_shops(stream, plan, parts, plan.space.used);
  sums.add_to_gradients(stream, k);
}

}  // namespace graphs
WEIR_END_KERNELS
