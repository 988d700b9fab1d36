// A team owns one node's row.

#include "kernels/diffpool/normalize.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

struct FindScales : NormalizeAdjacency {};

WEIR_INLINE void compute(const FindScales& k, Index task, Team team) {
  const Index nodes = k.scales.columns;
  const float degree =
      team.sum(nodes, [&](Lanes at) { return at(k.adjacency[task / nodes].row(task % nodes)); });
  if (team.leads()) k.scales(task / nodes, task % nodes) = 1 / sqrtf(degree + kDegreeFloor);
}

struct ApplyScales : NormalizeAdjacency {};

WEIR_INLINE void compute(const ApplyScales& k, Index task, Team team) {
  const Index graph = task / k.scales.columns;
  const Index node = task % k.scales.columns;
  const float* scales = k.scales.row(graph);
  team.each(k.scales.columns, [&](Lanes at) {
    at.store(k.out[graph].row(node), at(k.adjacency[graph].row(node)) * scales[node] * at(scales));
  });
}

inline void execute(Target, Stream stream, const NormalizeAdjacency& k) {
  execute(Target{}, stream, FindScales{k});
  execute(Target{}, stream, ApplyScales{k});
}

// A node's degree scales its row and its column, and every entry of its row adds to that degree.
WEIR_INLINE void compute(const NormalizeAdjacencyBackward& k, Index task, Team team) {
  const Index nodes = k.scales.columns;
  const Index graph = task / nodes;
  const Index node = task % nodes;
  const float* scales = k.scales.row(graph);
  const Matrix<const float> out = k.out[graph];
  const Matrix<const float> grad = k.grad_out[graph];
  const float scaled = team.sum(nodes, [&](Lanes at) {
    return at(grad.row(node)) * at(out.row(node)) +
           at.generate([&](Index i) { return grad(i, node) * out(i, node); });
  });
  const float grad_degree = -0.5F * scales[node] * scales[node] * scaled;
  team.each(nodes, [&](Lanes at) {
    write(k.write, at, k.grad_adjacency[graph].row(node),
          at(grad.row(node)) * scales[node] * at(scales) + grad_degree);
  });
}

WEIR_END_KERNELS

WEIR_KERNEL(NormalizeAdjacency)
WEIR_KERNEL(NormalizeAdjacencyBackward)
