// What a build without CUDA has in place of this folder's other sources.

#include "engine/backend.h"

namespace weir {

std::string why_no_gpu() { return "Weir was built without CUDA"; }

Backend& cuda_backend() { fail("cannot use a GPU: ", why_no_gpu()); }

}  // namespace weir
