// A shop owns one graph, and holds every intermediate in its workspace. See docs/kernels/diffpool.md.

#include "kernels/diffpool/diffpool.h"

#include "kernels/diffpool/link_loss.h"
#include "kernels/ladder.h"

// Each builds on those before it.
// clang-format off
#include "kernels/portable.h"
#include "kernels/small_graphs/workshop.h"
#include "kernels/small_graphs/local_graph.h"
#include "kernels/diffpool/phases.h"
// clang-format on

WEIR_BEGIN_KERNELS
namespace graphs {

template <class... More>
bool pools_wide(const DiffPool& k, const More&... more) {
  return can_be_wide(k.width(), k.x.first, k.pooled_x.first, more.first...) &&
         can_be_wide(k.clusters(), k.logits.first, k.adjacency.first);
}

template <class S>
void pool(Stream stream, const DiffPool& k) {
  const PoolPlan<S> plan{{k}};
  run_shops(stream, plan, k.x.count, plan.forward_floats);
}

template <class S>
void pool(Stream stream, const DiffPoolBackward& k) {
  const PoolBackwardPlan<S> plan{{k}};
  run_shops(stream, plan, k.forward.x.count, plan.space.used);
}

template <class Kernel>
void pool(Stream stream, const Kernel& k, bool wide) {
  PathLog::note("diffpool/shared_memory");
  wide ? pool<Wide>(stream, k) : pool<Narrow>(stream, k);
}

}  // namespace graphs

inline void execute(Target, Stream, const DiffPoolFits& k) {
  *k.answer = graphs::PoolPlan<graphs::Narrow>{{k.forward}}.space.fits();
}

inline void execute(Target, Stream stream, const DiffPool& k) {
  graphs::pool(stream, k, graphs::pools_wide(k));
}

inline void execute(Target, Stream stream, const DiffPoolBackward& k) {
  graphs::pool(stream, k,
               graphs::pools_wide(k.forward, k.grad_pooled_x, k.grad_adjacency, k.grad_x, k.grad_logits));
}

WEIR_END_KERNELS

WEIR_KERNEL(DiffPoolFits)
WEIR_KERNEL(DiffPool)
WEIR_KERNEL(DiffPoolBackward)
