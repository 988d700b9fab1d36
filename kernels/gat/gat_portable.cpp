// Both devices take the same two paths. See docs/kernels/gat.md.

#include "kernels/gat/gat.h"

#include <cfloat>
#include <utility>

#include "kernels/ladder.h"
#include "kernels/reduce/reduce.h"

// Each builds on those before it.
// clang-format off
#include "kernels/portable.h"
#include "kernels/small_graphs/workshop.h"
#include "kernels/small_graphs/local_graph.h"
#include "kernels/gat/formulas.h"
#include "kernels/gat/phases.h"
#include "kernels/gat/block_per_graph.h"
#include "kernels/gat/online_softmax.h"
#include "kernels/gat/online_softmax_backward.h"
// clang-format on

WEIR_BEGIN_KERNELS
namespace graphs {

template <class Kernel>
void any_graph(Stream stream, const Kernel& k) {
  PathLog::note("gat/online_softmax");
  can_be_wide(k) ? online_softmax<Wide>(stream, k) : online_softmax<Narrow>(stream, k);
}

template <class Kernel>
void best_path(Stream stream, const Kernel& k, const Gat& forward) {
  if (!is_small(forward)) return any_graph(stream, k);
  PathLog::note("gat/block_per_graph");
  can_be_wide(k) ? block_per_graph<Wide>(stream, k) : block_per_graph<Narrow>(stream, k);
}

// For `ladder/`.
template void any_graph(Stream, const Gat&);
template void any_graph(Stream, const GatBackward&);

}  // namespace graphs

inline void execute(Target, Stream stream, const Gat& k) { graphs::best_path(stream, k, k); }
inline void execute(Target, Stream stream, const GatBackward& k) { graphs::best_path(stream, k, k.forward); }

WEIR_END_KERNELS

WEIR_KERNEL(Gat)
WEIR_KERNEL(GatBackward)
