// cuBLASLt counts by columns, where a row-major matrix reads as its own transpose. So out = a b is asked of
// it as out' = b' a', and its A is the product's b.

#include "engine/cuda/cublas.h"

#include <cublasLt.h>
#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <vector>

#include "engine/cuda/runtime.h"
#include "engine/memory.h"

namespace weir::cuda {
namespace {

#ifdef WEIR_EMULATED
#define WEIR_CUBLAS(name) (&(name))
#else
#define WEIR_CUBLAS(name)                                                               \
  [] {                                                                                  \
    static const auto function = reinterpret_cast<decltype(&name)>(find_symbol(#name)); \
    return function;                                                                    \
  }()

/// Tries the loader's own search path, then the toolkit that built Weir.
void* find_symbol(const char* name) {
  static void* const library = [] {
    const std::string file = join("libcublasLt.so.", CUBLAS_VER_MAJOR);
    void* opened = dlopen(file.c_str(), RTLD_NOW);
    if (opened == nullptr) opened = dlopen(join(WEIR_CUDA_LIBRARY_DIR "/", file).c_str(), RTLD_NOW);
    if (opened == nullptr) fail("cannot load cuBLASLt: ", dlerror());
    return opened;
  }();
  void* symbol = dlsym(library, name);
  require(symbol != nullptr, "cuBLASLt has no function ", name);
  return symbol;
}
#endif

constexpr std::uint64_t kMostWorkspaceBytes = std::uint64_t{32} << 20U;  // what the manual advises for Hopper
constexpr std::size_t kMostPlans = 4096;  // a text encoder meets a new shape in nearly every batch

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    fail("cuBLASLt failed: ", WEIR_CUBLAS(cublasLtGetStatusString)(status));
}

cublasLtHandle_t handle() {
  static auto* const made = [] {
    cublasLtHandle_t created = nullptr;
    check(WEIR_CUBLAS(cublasLtCreate)(&created));
    return created;
  }();
  return made;
}

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cublasStatus_t (*)(Handle)>;

template <class Handle, class... Parameters, class... Arguments>
Owned<Handle> make(cublasStatus_t (*create)(Handle*, Parameters...), cublasStatus_t (*destroy)(Handle),
                   Arguments... arguments) {
  Handle made = nullptr;
  check(create(&made, arguments...));
  return {made, destroy};
}

// An attribute's value must have exactly the type that the library's header names.
template <class T>
void set(const Owned<cublasLtMatmulDesc_t>& of, cublasLtMatmulDescAttributes_t attribute, T value) {
  check(WEIR_CUBLAS(cublasLtMatmulDescSetAttribute)(of.get(), attribute, static_cast<const void*>(&value),
                                                    sizeof(T)));
}
template <class T>
void set(const Owned<cublasLtMatrixLayout_t>& of, cublasLtMatrixLayoutAttribute_t attribute, T value) {
  check(WEIR_CUBLAS(cublasLtMatrixLayoutSetAttribute)(of.get(), attribute, &value, sizeof(T)));
}
template <class T>
void set(const Owned<cublasLtMatmulPreference_t>& of, cublasLtMatmulPreferenceAttributes_t attribute,
         T value) {
  check(WEIR_CUBLAS(cublasLtMatmulPreferenceSetAttribute)(of.get(), attribute, &value, sizeof(T)));
}

/// The largest power of two, up to the library's 256, that divides both numbers of bytes.
std::uint32_t alignment(const void* data, Index step_bytes = 0) {
  return 1U << std::countr_zero(reinterpret_cast<std::uintptr_t>(data) | step_bytes | 256U);
}
std::uint32_t alignment(const LibraryMatrices& m, Index count) {
  return alignment(m.data, count > 1 ? m.step * m.element_bytes : 0);
}

Owned<cublasLtMatrixLayout_t> describe(const LibraryMatrices& m, Index count) {
  auto layout = make(WEIR_CUBLAS(cublasLtMatrixLayoutCreate), WEIR_CUBLAS(cublasLtMatrixLayoutDestroy),
                     m.element_bytes == 2 ? CUDA_R_16BF : CUDA_R_32F, m.columns, m.rows, m.stride);
  if (count > 1) {
    set<std::int32_t>(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, count);
    set<std::int64_t>(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, m.step);
  }
  return layout;
}

cublasLtEpilogue_t epilogue(const LibraryProduct& p) {
  if (p.bias != nullptr) return p.rectifies ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
  return p.rectifies ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_DEFAULT;
}

/// The library's description of a product, and its choice of algorithm.
class Plan {
 public:
  explicit Plan(const LibraryProduct& p)
      : operation_(make(WEIR_CUBLAS(cublasLtMatmulDescCreate), WEIR_CUBLAS(cublasLtMatmulDescDestroy),
                        CUBLAS_COMPUTE_32F, CUDA_R_32F)),
        a_(describe(p.a, p.count)),
        b_(describe(p.b, p.count)),
        out_(describe(p.out, p.count)) {
    set<std::int32_t>(operation_, CUBLASLT_MATMUL_DESC_TRANSA, p.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    set<std::int32_t>(operation_, CUBLASLT_MATMUL_DESC_TRANSB, p.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    set<std::uint32_t>(operation_, CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue(p));
    set(operation_, CUBLASLT_MATMUL_DESC_BIAS_POINTER, p.bias);  // the choice depends on its alignment
    choose(p);
  }

  /// All that a plan depends on.
  static std::vector<Index> key(const LibraryProduct& p) {
    std::vector<Index> words{p.count, epilogue(p), alignment(p.bias)};
    for (const LibraryMatrices& m : {p.a, p.b, p.out}) {
      words.insert(words.end(), {m.element_bytes, m.rows, m.columns, m.stride, m.step, m.transposed,
                                 alignment(m, p.count)});
    }
    return words;
  }

  bool try_run(Stream stream, const LibraryProduct& p) const {
    if (!choice_) return false;
    const float alpha = 1;
    const float beta = p.adds ? 1 : 0;
    void* out = const_cast<void*>(p.out.data);
    const Buffer workspace(stream, static_cast<Index>(choice_->workspaceSize));
    set(operation_, CUBLASLT_MATMUL_DESC_BIAS_POINTER, p.bias);
    const cublasStatus_t status = WEIR_CUBLAS(cublasLtMatmul)(
        handle(), operation_.get(), &alpha, p.b.data, b_.get(), p.a.data, a_.get(), &beta, out, out_.get(),
        out, out_.get(), &choice_->algo, workspace.data(), choice_->workspaceSize, native(stream));
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) return false;  // the heuristic is not told beta
    check(status);
    return true;
  }

 private:
  void choose(const LibraryProduct& p) {
    const auto wishes =
        make(WEIR_CUBLAS(cublasLtMatmulPreferenceCreate), WEIR_CUBLAS(cublasLtMatmulPreferenceDestroy));
    set(wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMostWorkspaceBytes);
    // A split sum must meet in the workspace, in fp32.
    set<std::uint32_t>(wishes, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                       CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
    set(wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment(p.b, p.count));
    set(wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment(p.a, p.count));
    set(wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment(p.out, p.count));
    // The bias has no preference of its own, and an epilogue may load it as widely as it stores.
    set(wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES,
        std::min(alignment(p.out, p.count), alignment(p.bias)));
    cublasLtMatmulHeuristicResult_t best{};
    int found = 0;
    const cublasStatus_t status =
        WEIR_CUBLAS(cublasLtMatmulAlgoGetHeuristic)(handle(), operation_.get(), b_.get(), a_.get(),
                                                    out_.get(), out_.get(), wishes.get(), 1, &best, &found);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) return;
    check(status);
    if (found > 0 && best.state == CUBLAS_STATUS_SUCCESS) choice_ = best;
  }

  Owned<cublasLtMatmulDesc_t> operation_;
  Owned<cublasLtMatrixLayout_t> a_, b_, out_;
  std::optional<cublasLtMatmulHeuristicResult_t> choice_;
};

}  // namespace

bool try_multiply(Stream stream, const LibraryProduct& product) {
  for (const LibraryMatrices& m : {product.a, product.b, product.out}) {
    const Index largest = std::max({m.rows, m.stride, product.count});
    require(largest <= INT32_MAX, "cuBLASLt takes sizes up to ", INT32_MAX, ", not ", largest);
  }
  // Never destroyed: the library may unload first.
  static auto* const plans = new std::map<std::vector<Index>, Plan>;
  if (plans->size() > kMostPlans) plans->clear();
  return plans->try_emplace(Plan::key(product), product).first->second.try_run(stream, product);
}

}  // namespace weir::cuda
