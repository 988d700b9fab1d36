// The lowest rung: each of the phases is a launch over the whole graph, and they pass a weight for each edge
// and head through global memory. A thread owns one column or one head of one node, however many edges it
// has.

#include <cfloat>

#include "kernels/gat/gat.h"
#include "kernels/ladder.h"
#include "kernels/reduce/reduce.h"

// clang-format off
#include "kernels/portable.h"
#include "kernels/small_graphs/workshop.h"
#include "kernels/small_graphs/local_graph.h"
#include "kernels/gat/formulas.h"
#include "kernels/gat/phases.h"
// clang-format on

namespace weir::kernels::gpu::graphs {
namespace {

using Plan = GatPlan<Narrow>;

constexpr int kGroup = 256;  // nodes, for the parameters' gradients

template <class Phase>
__global__ void __launch_bounds__(kBlockThreads)
    whole_graph(const __grid_constant__ Plan plan, float* memory) {
  phase(Phase{}, plan, 0,
        GpuShop<false>{memory, static_cast<int>(thread_in_grid()), static_cast<int>(gridDim.x * blockDim.x)});
}

__global__ void __launch_bounds__(kBlockThreads)
    sum_groups(const __grid_constant__ Plan plan, float* memory) {
  const int begin = static_cast<int>(blockIdx.x) * kGroup;
  sum_for_parameters(plan, 0, GpuShop<false>{memory}, blockIdx.x, begin,
                     std::min(begin + kGroup, plan.graph.nodes));
}

/// Gives the workspace, as the last phase left it.
template <class... Phases>
Scratch<float> launch_each(Sequence<Phases...>, Stream stream, const Plan& plan, Index floats) {
  PathLog::note("gat/weights_per_edge");
  const Matrix<const float>& values = plan.k().values;
  require(std::max(floats, values.rows * values.stride) < INT32_MAX / 2, "the values ", values,
          " and their edges are too many for the rung gat/weights_per_edge");
  const Scratch<float> memory(stream, floats);
  const cuda::LaunchShape shape{ceil_div(values.size(), kBlockThreads), kBlockThreads};
  (launch(whole_graph<Phases>, shape, stream, plan, memory.data()), ...);
  return memory;
}

GatBackward as_one_part(GatBackward k) {
  GraphView& graph = k.forward.graph;
  graph.parts = {graph.nodes(), graph.incoming.places};
  return k;
}

void forward(Stream stream, const Gat& k) {
  const Plan plan{as_one_part({k})};
  launch_each(ForwardPhases{}, stream, plan, plan.forward_floats);
}

void backward(Stream stream, const GatBackward& k) {
  const Index groups = ceil_div(k.forward.graph.nodes(), kGroup);
  const ParameterSums sums(stream, k.forward, groups);
  const Plan plan{as_one_part(k), sums.attention, sums.bias};
  const Scratch<float> memory = launch_each(BackwardPhases{}, stream, plan, plan.space.used);
  launch(sum_groups, {groups, kBlockThreads}, stream, plan, memory.data());
  sums.add_to_gradients(stream, k);
}

const Rung kRung("gat/weights_per_edge", &forward, &backward);

}  // namespace
}  // namespace weir::kernels::gpu::graphs
