// Both ways through a product ship. Under these names, each takes every size.

#include "kernels/ladder.h"
#include "kernels/matmul/paths_cuda.h"

namespace weir::kernels::gpu::matmul {
namespace {

template <class Kernel>
using Path = void (*)(Stream, const Kernel&);

const Rung kOneLaunch("matmul/one_launch", Path<Matmul>{in_one_launch}, Path<MatmulPair>{in_one_launch},
                      Path<Linear>{in_one_launch}, Path<LinearBackward>{in_one_launch});
const Rung kLibrary("matmul/library", Path<Matmul>{by_library}, Path<MatmulPair>{by_library},
                    Path<Linear>{by_library}, Path<LinearBackward>{by_library});

}  // namespace
}  // namespace weir::kernels::gpu::matmul
