// A team owns one graph, whose edges are one run of places.

#include "kernels/diffpool/link_loss.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

WEIR_INLINE Index first_place(const LinkLoss& k, Index graph) {
  return k.incoming.offsets[graph * (k.incoming.count() / k.losses.size)];
}

WEIR_INLINE void compute(const LinkLoss& k, Index graph, Team team) {
  // The terms nearly cancel, so they are summed in short runs, and the runs in double.
  constexpr Index kRun = 1024;
  const Index end = first_place(k, graph + 1);
  double squares = 0;
  for (Index run = first_place(k, graph); run < end; run += kRun) {
    squares += team.sum(end - run < kRun ? end - run : kRun, [&](Lanes at) {
      const Floats weight = at.generate([&](Index i) { return k.adjacency[k.incoming.edge(run + i)]; });
      return weight * weight;
    });
  }
  const Matrix<const float> gram = k.gram[graph];
  double trace = 0;
  for (Index c = 0; c < gram.rows; ++c) {
    squares += dot(team, gram.row(c), gram.row(c), gram.columns);
    trace += k.pooled[graph](c, c);
  }
  if (team.leads()) k.losses[graph] = link_distance(squares, trace);
}

WEIR_INLINE void compute(const LinkLossBackward& k, Index graph, Team team) {
  const LinkLoss& f = k.forward;
  if (f.losses[graph] == 0) return;
  const float scale = k.grad_losses[graph] / f.losses[graph];
  const Index clusters = f.gram.rows();
  team.each(clusters,
            [&](Lanes at) { at.each_column([&](Index c) { k.grad_pooled[graph](c, c) -= scale; }); });
  for (Index c = 0; k.grad_gram && c < clusters; ++c) {
    team.each(clusters,
              [&](Lanes at) { add(at, k.grad_gram[graph].row(c), scale * at(f.gram[graph].row(c))); });
  }
  if (!k.grad_adjacency) return;
  const Index begin = first_place(f, graph);
  team.each(first_place(f, graph + 1) - begin, [&](Lanes at) {
    at.each_column([&](Index i) {
      const Index edge = f.incoming.edge(begin + i);
      k.grad_adjacency[edge] += scale * f.adjacency[edge];
    });
  });
}

WEIR_END_KERNELS

WEIR_KERNEL(LinkLoss)
WEIR_KERNEL(LinkLossBackward)
