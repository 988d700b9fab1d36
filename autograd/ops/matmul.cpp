#include "autograd/ops/matmul.h"

#include "autograd/ops/product.h"
#include "kernels/reduce/reduce.h"

namespace weir {
namespace {

/// Adds left right to the gradient of an input that the forward read as `reading` says.
void add_product(Backward& pass, std::size_t input, Reading reading, const kernels::Operand& left,
                 const kernels::Operand& right, Precision precision) {
  if (!pass.wants(input)) return;
  const auto [gradient, write] = pass.destination(input);
  run(pass.stream(), kernels::Matmul{.a = reading.transposed ? right.t() : left,
                                     .b = reading.transposed ? left.t() : right,
                                     .out = reading.matrices(gradient),
                                     .write = write,
                                     .precision = precision});
}

Tensor multiply(const Product& product, const Shape& shape, const Tensor& bias,
                kernels::PackedWeight* packed_b) {
  Tensor out = product.a.new_empty(shape);
  product.forward(out, bias, packed_b);
  record({product.a, product.b, bias}, {&out},
         [product](Backward& pass) { product.backward(pass, pass.output()); });
  return out;
}

}  // namespace

Matrices<float> Reading::matrices(const Tensor& x) const {
  if (groups == 0) return x.matrices();
  require(x.columns() % groups == 0, x.shape(), " does not divide into ", groups, " groups of columns");
  const Index width = x.columns() / groups;
  return {x.matrix().column_range(0, width), groups, width};
}

void Product::forward(const Tensor& out, const Tensor& bias, kernels::PackedWeight* packed_b) const {
  run(stream_of(a, b, bias), kernels::Matmul{.a = read_a(a),
                                             .b = read_b(b),
                                             .out = read_out.matrices(out),
                                             .bias = bias.span(),
                                             .precision = precision,
                                             .packed_b = packed_b});
}

void Product::backward(Backward& pass, const Tensor& grad_out) const {
  add_product(pass, 0, read_a, read_out(grad_out), read_b(b).t(), precision);
  add_product(pass, 1, read_b, read_a(a).t(), read_out(grad_out), precision);
  if (pass.wants(2)) run(pass.stream(), kernels::add_rows(grad_out.matrix(), pass.input(2).span()));
}

Product Product::linear(const Tensor& x, const Tensor& weight, Precision precision) {
  require(weight.rank() == 2 && weight.size(1) == x.size(-1), "the weight ", weight.shape(), " cannot take ",
          x.shape());
  return {x, {.groups = 1}, weight, {.transposed = true}, {.groups = 1}, precision};
}

Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options) {
  require(a.rank() >= 2 && b.rank() >= 2 &&
              a.shape().without(-1).without(-1) == b.shape().without(-1).without(-1),
          "cannot multiply ", a.shape(), " by ", b.shape());
  const Product product{
      a, {.transposed = options.transpose_a}, b, {.transposed = options.transpose_b}, {}, options.precision};
  return multiply(product, a.shape().with(-2, product.read_a(a).rows()).with(-1, product.read_b(b).columns()),
                  {}, nullptr);
}

Tensor linear(const Tensor& x, const Weight& weight, const Tensor& bias) {
  const Product product = Product::linear(x, weight.value, weight.precision);
  return multiply(product, x.shape().with(-1, weight.value.size(0)), bias, weight.packed);
}

Tensor grouped_linear(const Tensor& x, const Weight& weight, bool transposed) {
  const Tensor& w = weight.value;
  require(w.rank() == 3 && w.size(0) > 0,
          "a grouped weight has three dimensions and at least one group, unlike ", w.shape());
  const Reading by_group{.groups = w.size(0)};
  const Product product{x, by_group, w, {.transposed = !transposed}, by_group, weight.precision};
  return multiply(product, x.shape().with(-1, w.size(0) * product.read_b(w).columns()), {}, weight.packed);
}

}  // namespace weir
