#include "engine/cuda/cublas.h"

#include <dlfcn.h>

#include "engine/backend.h"
#include "engine/cuda/runtime.h"

namespace weir::cuda {
namespace {

#ifdef WEIR_EMULATED
#define WEIR_CUBLAS(Type, name) \
  static_cast<std::add_pointer_t<Type>>(name)  // NOLINT(bugprone-macro-parentheses)
#else
#define WEIR_CUBLAS(Type, name) reinterpret_cast<std::add_pointer_t<Type>>(find_symbol(#name))

/// Tries the loader's own search path, then the toolkit that built Weir.
void* find_symbol(const char* name) {
  static void* const library = [] {
    const std::string file = join("libcublas.so.", CUBLAS_VER_MAJOR);
    void* opened = dlopen(file.c_str(), RTLD_NOW);
    if (opened == nullptr) opened = dlopen(join(WEIR_CUDA_LIBRARY_DIR "/", file).c_str(), RTLD_NOW);
    if (opened == nullptr) fail("cannot load cuBLAS: ", dlerror());
    return opened;
  }();
  void* symbol = dlsym(library, name);
  require(symbol != nullptr, "cuBLAS has no function ", name);
  return symbol;
}
#endif

Cublas load() {
  constexpr std::size_t kWorkspaceBytes = std::size_t{32} << 20U;  // what the manual advises for Hopper
  const Stream stream(Device::kCuda);
  Cublas blas{.gemm = WEIR_CUBLAS(GemmFunction, cublasGemmStridedBatchedEx),
              .describe = WEIR_CUBLAS(decltype(cublasGetStatusString), cublasGetStatusString)};
  blas.check(WEIR_CUBLAS(decltype(cublasCreate_v2), cublasCreate_v2)(&blas.handle));
  // Setting the stream resets the workspace, so it comes first.
  blas.check(WEIR_CUBLAS(decltype(cublasSetStream_v2), cublasSetStream_v2)(blas.handle, native(stream)));
  void* workspace = stream.backend().allocate(kWorkspaceBytes);
  require(workspace != nullptr, "out of memory on the GPU, asking for cuBLAS's workspace");
  blas.check(WEIR_CUBLAS(decltype(cublasSetWorkspace_v2), cublasSetWorkspace_v2)(blas.handle, workspace,
                                                                                 kWorkspaceBytes));
  return blas;
}

}  // namespace

void Cublas::check(cublasStatus_t status) const {
  if (status != CUBLAS_STATUS_SUCCESS) fail("cuBLAS failed: ", describe(status));
}

const Cublas& cublas() {
  static const Cublas blas = load();
  return blas;
}

}  // namespace weir::cuda
