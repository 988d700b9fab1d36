// This rung ships too, as the path for large graphs. Here it gets its name.

#include "kernels/gat/gat.h"
#include "kernels/ladder.h"

namespace weir::kernels::gpu::graphs {

template <class Kernel>
void any_graph(Stream stream, const Kernel& k);

namespace {

const Rung kRung("gat/online_softmax", &any_graph<Gat>, &any_graph<GatBackward>);

}  // namespace
}  // namespace weir::kernels::gpu::graphs
