#include "autograd/ops/stem.h"

#include <algorithm>

#include "autograd/ops/elementwise.h"
#include "autograd/ops/matmul.h"
#include "autograd/tape.h"
#include "kernels/reduce/reduce.h"
#include "kernels/stem/stem.h"

namespace weir {
namespace {

kernels::Code code_of(const Tensor& positions, const CodeLayout& layout) {
  return {positions.matrix(), layout.offsets.span<Index>(), layout.numbers, layout.widest};
}

}  // namespace

CodeLayout::CodeLayout(Stream stream, std::span<const Index> feature_offsets, Index number_features)
    : offsets(Tensor::from(stream, feature_offsets)), numbers(number_features) {
  require(!feature_offsets.empty() && feature_offsets.front() == 0, "a code's offsets must start with 0");
  for (const Index end : feature_offsets.subspan(1)) {
    require(end > columns, "each feature needs at least one column of the code");
    widest = std::max(widest, end - columns);
    columns = end;
  }
}

Tensor build_code(const Tensor& positions, const CodeLayout& layout) {
  if (is_recorded({positions})) return positions.view({positions.rows(), layout.columns});
  Tensor out = positions.new_empty({positions.rows(), layout.columns});
  run(stream_of(positions, layout.offsets), kernels::BuildCode{code_of(positions, layout), out.matrix()});
  return out;
}

Tensor stem(const Tensor& positions, const CodeLayout& layout, const Tensor& weight, const Tensor& bias) {
  require(weight.rows() == layout.columns, "the weight ", weight.shape(), " does not fit a code of ",
          layout.columns, " columns");
  const Shape shape = positions.shape().with(-1, weight.columns());
  if (is_recorded({positions})) return (matmul(build_code(positions, layout), weight) + bias).view(shape);
  Tensor out = positions.new_empty(shape);
  const kernels::Code code = code_of(positions, layout);
  run(stream_of(positions, layout.offsets, weight, bias),
      kernels::Stem{code, weight.matrix(), bias.span(), out.matrix()});
  record({weight, bias}, {&out}, [code, positions, layout](Backward& pass) {
    const Matrix<float> grad_out = pass.output().matrix();
    if (pass.wants(0)) run(pass.stream(), kernels::StemBackward{code, grad_out, pass.input(0).matrix()});
    if (pass.wants(1)) run(pass.stream(), kernels::add_rows(grad_out, pass.input(1).span()));
  });
  return out;
}

}  // namespace weir
