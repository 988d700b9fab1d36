// The kernels that are several products, as one product after another.

#include "kernels/elementwise/elementwise.h"
#include "kernels/matmul/linear.h"
#include "kernels/reduce/reduce.h"

namespace weir::kernels {

void run_in_steps(Stream stream, const Linear& k) {
  Index first = 0;
  for (const Matrix<const float>& part : k.parts) {
    const bool opens = &part == &k.parts.front();
    run(stream, Matmul{.a = {{part}},
                       .b = {{k.weight.column_range(first, part.columns)}, true},
                       .out = {k.out},
                       .bias = opens ? k.bias : Span<const float>(),
                       .write = opens ? Write::kAssign : Write::kAdd,
                       .precision = k.precision,
                       .packed_b = k.packed_weight,
                       .activation = &part == &k.parts.back() ? k.activation : Activation::kIdentity});
    first += part.columns;
  }
}

void run_in_steps(Stream stream, const LinearBackward& k) {
  const Linear& f = k.forward;
  if (f.activation == Activation::kRelu)
    run(stream, UnaryBackward<Relu>{{{}, f.out, f.out}, k.grad_out, k.grad_out, Write::kAssign});

  const auto multiply = [&](bool transposed, Matrix<const float> right, const Gradient& to) {
    run(stream, Matmul{.a = {{k.grad_out}, transposed},
                       .b = {{right}},
                       .out = {to.values},
                       .write = to.write,
                       .precision = f.precision});
  };
  Index first = 0;
  for (std::size_t i = 0; i < f.parts.size(); first += f.parts[i++].columns) {
    if (k.grad_parts[i].values)
      multiply(false, f.weight.column_range(first, f.parts[i].columns), k.grad_parts[i]);
  }
  first = 0;
  for (const Matrix<const float>& part : f.parts) {
    if (!k.grad_weight.values) break;
    multiply(true, part, {k.grad_weight.values.column_range(first, part.columns), k.grad_weight.write});
    first += part.columns;
  }
  if (k.grad_bias.values)
    run(stream, Sum{.in = {k.grad_out}, .out = k.grad_bias.values, .write = k.grad_bias.write});
}

template <>
void run_on_cpu(Stream stream, const Linear& kernel) {
  run_in_steps(stream, kernel);
}

template <>
void run_on_cpu(Stream stream, const LinearBackward& kernel) {
  run_in_steps(stream, kernel);
}

template <>
void run_on_cpu(Stream stream, const MatmulPair& kernel) {
  run(stream, kernel.first);
  run(stream, kernel.second);
}

}  // namespace weir::kernels
