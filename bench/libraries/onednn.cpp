// Products as oneDNN's matmul. Like Weir's, it starts from fp32 operands, so rounding and packing them is
// part of the time.

#include <dnnl.hpp>

#include "bench/problem.h"

// oneDNN's threads are OpenMP's, whose header only g++ can find.
extern "C" void omp_set_num_threads(int count);

namespace weir::bench {
namespace {

using dnnl::memory;

struct Cpu {
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
};

Cpu& cpu() {
  static Cpu made;
  return made;
}

/// A copy of the input `name`, or of `name_t` with the strides that transpose it.
struct Matrix {
  Matrix(const Tensors& inputs, const std::string& name)
      : transposed(!inputs.contains(name)),
        values(copy_on(Stream(), inputs.at(transposed ? name + "_t" : name))) {}

  memory::dims sizes() const { return {values.size(transposed ? 1 : 0), values.size(transposed ? 0 : 1)}; }
  memory::desc layout(memory::data_type type) const {
    return {sizes(), type, transposed ? memory::format_tag::ba : memory::format_tag::ab};
  }

  bool transposed;
  Tensor values;
};

class Product {
 public:
  /// With `packed`, oneDNN chooses the layouts of both operands.
  Product(const Problem& problem, memory::data_type type, bool packed)
      : a_(problem.inputs, "a"),
        b_(problem.inputs, "b"),
        out_(Tensor::zeros(Stream(), {a_.sizes()[0], b_.sizes()[1]})) {
    const auto wanted = [&](const Matrix& matrix) {
      return packed ? memory::desc(matrix.sizes(), type, memory::format_tag::any) : matrix.layout(type);
    };
    const memory::desc result({out_.rows(), out_.columns()}, memory::data_type::f32, memory::format_tag::ab);
#if DNNL_VERSION_MAJOR >= 3
    const dnnl::matmul::primitive_desc plan(cpu().engine, wanted(a_), wanted(b_), result);
#else
    const dnnl::matmul::primitive_desc plan({wanted(a_), wanted(b_), result}, cpu().engine);
#endif
    const memory a = converted(a_, plan.src_desc());
    const memory b = converted(b_, plan.weights_desc());
    steps_.emplace_back(dnnl::matmul(plan),
                        Arguments{{DNNL_ARG_SRC, a},
                                  {DNNL_ARG_WEIGHTS, b},
                                  {DNNL_ARG_DST, memory(result, cpu().engine, out_.span().data)}});
  }

  const Tensor& out() const { return out_; }

  void run() const {
    for (const auto& [step, arguments] : steps_) step.execute(cpu().stream, arguments);
    cpu().stream.wait();
  }

 private:
  using Arguments = std::unordered_map<int, memory>;

  memory converted(const Matrix& matrix, const memory::desc& layout) {
    memory given(matrix.layout(memory::data_type::f32), cpu().engine, matrix.values.span().data);
    if (given.get_desc() == layout) return given;
    memory made(layout, cpu().engine);
    steps_.emplace_back(dnnl::reorder(given, made), Arguments{{DNNL_ARG_FROM, given}, {DNNL_ARG_TO, made}});
    return made;
  }

  Matrix a_;
  Matrix b_;
  Tensor out_;
  std::vector<std::pair<dnnl::primitive, Arguments>> steps_;
};

std::vector<Form> forms(const Problem& problem, Placement placement) {
  omp_set_num_threads(thread_count());
  const auto type =
      placement.precision == Precision::kBf16 ? memory::data_type::bf16 : memory::data_type::f32;
  const auto form = [&](const char* name, bool packed) -> Form {
    return {name, [&problem, type, packed] {
              return [product = std::make_shared<const Product>(problem, type, packed)]() -> Results {
                product->run();
                return [product] { return take({{"out0", product->out()}}); };
              };
            }};
  };
  return {form("plain", false), form("packed", true)};
}

[[maybe_unused]] const bool kAdded = Library::add({"onednn", "matmul/", Device::kCpu, forms});

}  // namespace
}  // namespace weir::bench
