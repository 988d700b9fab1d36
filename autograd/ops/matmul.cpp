#include "autograd/ops/matmul.h"

#include "autograd/ops/product.h"

namespace weir {
namespace {

/// Adds left right to a gradient whose tensor the forward read as `reading` says.
kernels::Matmul gradient_product(const Backward::Destination& to, Reading reading,
                                 const kernels::Operand& left, const kernels::Operand& right,
                                 Precision precision) {
  return {.a = reading.transposed ? right.t() : left,
          .b = reading.transposed ? left.t() : right,
          .out = reading.matrices(to.gradient),
          .write = to.write,
          .precision = precision};
}

std::vector<Matrix<const float>> matrices_of(const std::vector<Tensor>& parts) {
  std::vector<Matrix<const float>> matrices;
  matrices.reserve(parts.size());
  for (const Tensor& part : parts) matrices.push_back(part.matrix());
  return matrices;
}

kernels::Linear kernel_of(const Projection& p, std::span<const Matrix<const float>> parts,
                          const Tensor& out) {
  return {parts,        p.weight.value.matrix(), p.bias.span(),   out.matrix(),
          p.activation, p.weight.precision,      p.weight.packed, &p.rounded};
}

kernels::Gradient gradient_of(Backward& pass, std::size_t input) {
  if (!pass.wants(input)) return {};
  const auto [gradient, write] = pass.destination(input);
  return {gradient.matrix(), write};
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
    const auto to_a = [&] {
      return gradient_product(pass.destination(0), read.a, grad, read.b(b.value).t(), b.precision);
    };
    const auto to_b = [&] {
      return gradient_product(pass.destination(1), read.b, read.a(a).t(), grad, b.precision);
    };
    if (pass.wants(0) && pass.wants(1)) {
      run(pass.stream(), kernels::MatmulPair{to_a(), to_b()});
    } else {
      run(pass.stream(), pass.wants(0) ? to_a() : to_b());
    }
  });
  return out;
}

}  // namespace

Matrices<float> Reading::matrices(const Tensor& x) const {
  if (groups == 0) return x.matrices();
  require(x.columns() % groups == 0, x.shape(), " does not divide into ", groups, " groups of columns");
  return column_groups(x.matrix(), groups);
}

std::vector<Tensor> Projection::inputs() const {
  std::vector<Tensor> all{weight.value, bias};
  all.insert(all.end(), parts.begin(), parts.end());
  return all;
}

Tensor Projection::forward() const {
  require(!parts.empty(), "a linear layer needs an input");
  Index width = 0;
  for (const Tensor& part : parts) width += part.size(-1);
  const Shape joined = parts.front().shape().with(-1, width);
  require(weight.value.rank() == 2 && weight.value.size(1) == width, "the weight ", weight.value.shape(),
          " cannot take ", joined);

  Tensor out = weight.value.new_empty(joined.with(-1, weight.value.size(0)));
  for (const Tensor& part : parts) stream_of(part, weight.value, bias);
  run(out.stream(), kernel_of(*this, matrices_of(parts), out));
  return out;
}

void Projection::backward(Backward& pass, const Tensor& grad_out, const Tensor& out) const {
  std::vector<kernels::Gradient> grad_parts(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) grad_parts[i] = gradient_of(pass, 2 + i);
  const kernels::Gradient grad_weight = gradient_of(pass, 0);
  kernels::Gradient grad_bias = gradient_of(pass, 1);
  grad_bias.values = {grad_bias.values.data, 1, grad_bias.values.size()};
  run(pass.stream(), kernels::LinearBackward{kernel_of(*this, matrices_of(parts), out ? out : grad_out),
                                             grad_out.matrix(), grad_parts, grad_weight, grad_bias});
}

Tensor linear(const std::vector<Tensor>& parts, const Weight& weight, const Tensor& bias,
              Activation activation) {
  const Projection projection{parts, weight, bias, activation};
  Tensor out = projection.forward();
  record(projection.inputs(), {&out},
         [projection, rectified = activation == Activation::kRelu ? out : Tensor()](Backward& pass) {
           projection.backward(pass, pass.output(), rectified);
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
