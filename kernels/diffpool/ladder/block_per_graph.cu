// The middle rung: one launch, in which a block takes one graph through all the phases. A barrier stands
// where the rung below has a launch, but the intermediates are still in global memory.

#include "kernels/diffpool/diffpool.h"
#include "kernels/diffpool/link_loss.h"
#include "kernels/ladder.h"

// clang-format off
#include "kernels/portable.h"
#include "kernels/small_graphs/workshop.h"
#include "kernels/small_graphs/local_graph.h"
#include "kernels/diffpool/phases.h"
// clang-format on

namespace weir::kernels::gpu::graphs {
namespace {

template <class Plan>
__global__ void __launch_bounds__(kBlockThreads)
    in_global_memory(const __grid_constant__ Plan plan, Matrix<float> workspaces) {
  work(plan, blockIdx.x, GpuShop<false>{workspaces.row(blockIdx.x)});
}

template <class Plan>
void launch_plan(Stream stream, const Plan& plan) {
  PathLog::note("diffpool/block_per_graph");
  const Index parts = plan.k().x.count;
  const Scratch<float> memory(stream, parts * plan.space.used);
  launch(in_global_memory<Plan>, {parts, kBlockThreads}, stream, plan, memory.matrix(parts, plan.space.used));
}

void forward(Stream stream, const DiffPool& k) { launch_plan(stream, PoolPlan<Narrow>{{k}}); }
void backward(Stream stream, const DiffPoolBackward& k) {
  launch_plan(stream, PoolBackwardPlan<Narrow>{{k}});
}

const Rung kRung("diffpool/block_per_graph", &forward, &backward);

}  // namespace
}  // namespace weir::kernels::gpu::graphs
