#include "autograd/ops/matmul.h"

#include "autograd/ops/product.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/reduce/reduce.h"

namespace weir {
namespace {

using kernels::Write;

constexpr Reading kRows{.groups = 1};

/// Adds left right to a gradient whose tensor the forward read as `reading` says.
void add_product(const Backward::Destination& to, Reading reading, const kernels::Operand& left,
                 const kernels::Operand& right, Precision precision) {
  run(to.gradient.stream(), kernels::Matmul{.a = reading.transposed ? right.t() : left,
                                            .b = reading.transposed ? left.t() : right,
                                            .out = reading.matrices(to.gradient),
                                            .write = to.write,
                                            .precision = precision});
}

struct Readings {
  Reading a;
  Reading b;
  Reading out;
};

Tensor multiply(const Tensor& a, const Weight& b, const Readings& read, const Shape& shape) {
  Tensor out = a.new_empty(shape);
  run(stream_of(a, b.value), kernels::Matmul{.a = read.a(a),
                                             .b = read.b(b.value),
                                             .out = read.out.matrices(out),
                                             .precision = b.precision,
                                             .packed_b = b.packed});
  record({a, b.value}, {&out}, [a, b, read](Backward& pass) {
    const kernels::Operand grad = read.out(pass.output());
    if (pass.wants(0)) add_product(pass.destination(0), read.a, grad, read.b(b.value).t(), b.precision);
    if (pass.wants(1)) add_product(pass.destination(1), read.b, read.a(a).t(), grad, b.precision);
  });
  return out;
}

}  // namespace

Matrices<float> Reading::matrices(const Tensor& x) const {
  if (groups == 0) return x.matrices();
  require(x.columns() % groups == 0, x.shape(), " does not divide into ", groups, " groups of columns");
  const Index width = x.columns() / groups;
  return {x.matrix().column_range(0, width), groups, width};
}

std::vector<Tensor> Projection::inputs() const {
  std::vector<Tensor> all{weight.value, bias};
  all.insert(all.end(), parts.begin(), parts.end());
  return all;
}

Tensor Projection::forward(Activation activation) const {
  require(!parts.empty(), "a linear layer needs an input");
  Index width = 0;
  for (const Tensor& part : parts) width += part.size(-1);
  const Shape joined = parts.front().shape().with(-1, width);
  require(weight.value.rank() == 2 && weight.value.size(1) == width, "the weight ", weight.value.shape(),
          " cannot take ", joined);

  Tensor out = weight.value.new_empty(joined.with(-1, weight.value.size(0)));
  Index first = 0;
  for (const Tensor& part : parts) {
    const bool opens = &part == &parts.front();
    run(stream_of(part, weight.value, bias),
        kernels::Matmul{.a = kRows(part),
                        .b = kRows(weight.value.column_range(first, part.columns())).t(),
                        .out = kRows.matrices(out),
                        .bias = opens ? bias.span() : Span<float>(),
                        .write = opens ? Write::kAssign : Write::kAdd,
                        .precision = weight.precision,
                        .packed_b = weight.packed,
                        .activation = &part == &parts.back() ? activation : Activation::kIdentity});
    first += part.columns();
  }
  return out;
}

void Projection::backward(Backward& pass, const Tensor& grad_out) const {
  Index first = 0;
  for (std::size_t i = 0; i < parts.size(); first += parts[i++].columns()) {
    const auto own_columns = [&](const Tensor& x) { return x.column_range(first, parts[i].columns()); };
    if (pass.wants(2 + i))
      add_product(pass.destination(2 + i), kRows, kRows(grad_out), kRows(own_columns(weight.value)),
                  weight.precision);
    if (pass.wants(0))
      add_product({own_columns(pass.input(0)), Write::kAdd}, kRows, kRows(grad_out).t(), kRows(parts[i]),
                  weight.precision);
  }
  if (pass.wants(1)) run(pass.stream(), kernels::add_rows(grad_out.matrix(), pass.input(1).span()));
}

Tensor linear(const std::vector<Tensor>& parts, const Weight& weight, const Tensor& bias,
              Activation activation) {
  const Projection projection{parts, weight, bias};
  Tensor out = projection.forward(activation);
  record(projection.inputs(), {&out},
         [projection, rectified = activation == Activation::kRelu ? out : Tensor()](Backward& pass) {
           const Tensor grad = pass.output();
           if (const Matrix<float> y = rectified.matrix()) {
             run(pass.stream(), kernels::UnaryBackward<kernels::Relu>{
                                    {{}, y, y}, grad.matrix(), grad.matrix(), Write::kAssign});
           }
           projection.backward(pass, grad);
         });
  return out;
}

Tensor linear(const Tensor& x, const Weight& weight, const Tensor& bias) {
  return linear({x}, weight, bias, Activation::kIdentity);
}

Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options) {
  require(a.rank() >= 2 && b.rank() >= 2 &&
              a.shape().without(-1).without(-1) == b.shape().without(-1).without(-1),
          "cannot multiply ", a.shape(), " by ", b.shape());
  const Readings read{{.transposed = options.transpose_a}, {.transposed = options.transpose_b}};
  return multiply(a, {b, options.precision}, read,
                  a.shape().with(-2, read.a(a).rows()).with(-1, read.b(b).columns()));
}

Tensor grouped_linear(const Tensor& x, const Weight& weight, bool transposed) {
  const Tensor& w = weight.value;
  require(w.rank() == 3 && w.size(0) > 0,
          "a grouped weight has three dimensions and at least one group, unlike ", w.shape());
  const Readings read{{.groups = w.size(0)}, {.transposed = !transposed}, {.groups = w.size(0)}};
  return multiply(x, weight, read, x.shape().with(-1, w.size(0) * read.b(w).columns()));
}

}  // namespace weir
