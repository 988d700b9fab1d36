// Aggregation as cuSPARSE's SpMM, at its best: 32-bit indices, rows that are contiguous, the mean's divisors
// in the matrix, the transpose stored for the backward, and all preprocessing done beforehand.

#include <cusparse.h>

#include <numeric>

#include "bench/libraries/device_array.h"
#include "bench/problem.h"
#include "engine/cuda/runtime.h"

namespace weir::bench {
namespace {

void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) fail("cuSPARSE: ", cusparseGetErrorString(status));
}

cusparseHandle_t handle() {
  static auto* const made = [] {
    cusparseHandle_t fresh = nullptr;
    check(cusparseCreate(&fresh));
    check(cusparseSetStream(fresh, cuda::native(Stream(Device::kCuda))));
    return fresh;
  }();
  return made;
}

struct Algorithm {
  const char* name;
  cusparseSpMMAlg_t value;
  bool coordinates = false;  ///< COO, and not CSR
  bool preprocessed = false;
};

constexpr Algorithm kAlgorithms[] = {
    {"csr_alg1", CUSPARSE_SPMM_CSR_ALG1, false, true}, {"csr_alg2", CUSPARSE_SPMM_CSR_ALG2},
    {"csr_alg3", CUSPARSE_SPMM_CSR_ALG3, false, true}, {"coo_alg1", CUSPARSE_SPMM_COO_ALG1, true},
    {"coo_alg2", CUSPARSE_SPMM_COO_ALG2, true},        {"coo_alg3", CUSPARSE_SPMM_COO_ALG3, true},
    {"coo_alg4", CUSPARSE_SPMM_COO_ALG4, true}};

/// Sorted by row and then by column, with the rows in both forms.
struct Sparse {
  /// An entry for each edge, at `edge_rows` and `edge_columns`.
  Sparse(const Edges& edges, const std::vector<Index>& edge_rows, const std::vector<Index>& edge_columns,
         Index row_count)
      : offsets(row_count + 1), rows(edges.count()), columns(edges.count()), values(edges.count()) {
    for (const Index row : edge_rows) ++offsets[row + 1];
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    std::vector<int> next = offsets;
    for (Index edge = 0; edge < edges.count(); ++edge) {
      const int place = next[edge_rows[edge]]++;
      rows[place] = static_cast<int>(edge_rows[edge]);
      columns[place] = static_cast<int>(edge_columns[edge]);
      values[place] = 1 / static_cast<float>(edges.reaching(edges.targets[edge]).size());
    }
  }

  std::vector<int> offsets;
  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<float> values;
};

/// out = sparse in
class Product {
 public:
  Product(Stream stream, const Sparse& sparse, const Tensor& in, const Algorithm& algorithm)
      : out(Tensor::zeros(stream, {std::ssize(sparse.offsets) - 1, in.columns()})),
        in_(copy_on(stream, in)),
        rows_(stream, algorithm.coordinates ? sparse.rows : sparse.offsets),
        columns_(stream, sparse.columns),
        values_(stream, sparse.values),
        algorithm_(algorithm.value),
        dense_in_(describe(in_)),
        dense_out_(describe(out)) {
    const Index count = std::ssize(sparse.values);
    cusparseSpMatDescr_t made = nullptr;
    check(algorithm.coordinates
              ? cusparseCreateCoo(&made, out.rows(), in.rows(), count, rows_.data(), columns_.data(),
                                  values_.data(), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F)
              : cusparseCreateCsr(&made, out.rows(), in.rows(), count, rows_.data(), columns_.data(),
                                  values_.data(), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                                  CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    sparse_ = {made, cusparseDestroySpMat};
    std::size_t bytes = 0;
    call(cusparseSpMM_bufferSize, &bytes);
    workspace_ = Buffer(stream, static_cast<Index>(bytes));
    if (algorithm.preprocessed) call(cusparseSpMM_preprocess, workspace_.data());
  }

  void run() const { call(cusparseSpMM, workspace_.data()); }

  Tensor out;

 private:
  static std::shared_ptr<cusparseDnMatDescr> describe(const Tensor& dense) {
    cusparseDnMatDescr_t made = nullptr;
    check(cusparseCreateDnMat(&made, dense.rows(), dense.columns(), dense.columns(), dense.span().data,
                              CUDA_R_32F, CUSPARSE_ORDER_ROW));
    return {made, cusparseDestroyDnMat};
  }

  /// SpMM's three functions differ only in their last argument.
  template <class Function, class Last>
  void call(Function function, Last last) const {
    const float one = 1;
    const float zero = 0;
    check(function(handle(), CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE, &one,
                   sparse_.get(), dense_in_.get(), &zero, dense_out_.get(), CUDA_R_32F, algorithm_, last));
  }

  Tensor in_;
  DeviceArray<int> rows_;
  DeviceArray<int> columns_;
  DeviceArray<float> values_;
  cusparseSpMMAlg_t algorithm_;
  Buffer workspace_;
  std::shared_ptr<cusparseDnMatDescr> dense_in_;
  std::shared_ptr<cusparseDnMatDescr> dense_out_;
  std::shared_ptr<cusparseSpMatDescr> sparse_;
};

std::vector<Form> forms(const Problem& problem, Placement placement) {
  const Edges& edges = *problem.edges;
  const Tensor x = problem.inputs.at("x");
  const auto matrix = std::make_shared<const Sparse>(edges, edges.targets, edges.sources, edges.nodes());
  const auto transpose = std::make_shared<const Sparse>(edges, edges.sources, edges.targets, x.rows());
  std::vector<Form> all;
  for (const Algorithm& algorithm : kAlgorithms) {
    all.push_back({algorithm.name, [=, upstream = problem.upstream.front()]() -> Round {
                     const Product forward(placement.stream, *matrix, x, algorithm);
                     const Product backward(placement.stream, *transpose, upstream, algorithm);
                     return [=]() -> Results {
                       forward.run();
                       backward.run();
                       return [=] { return take({{"out0", forward.out}, {"grad_x", backward.out}}); };
                     };
                   }});
  }
  return all;
}

[[maybe_unused]] const bool kAdded = Library::add({"cusparse", "segment/", Device::kCuda, forms});

}  // namespace
}  // namespace weir::bench
