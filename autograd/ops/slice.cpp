#include "autograd/ops/slice.h"

#include "autograd/ops/elementwise.h"
#include "autograd/tape.h"
#include "kernels/elementwise/elementwise.h"

namespace weir {
namespace {

/// x with `dim` and all later dimensions as its columns, so that a range along `dim` is a range of columns.
Tensor columns_from(const Tensor& x, int dim) {
  return reshape(x, {x.shape().count_before(dim), x.size(dim) * x.shape().count_after(dim)});
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape) {
  const bool viewable = x.is_contiguous() || (shape.rank() > 0 && shape[-1] == x.columns());
  return (viewable ? x : expand(x, x.shape())).view(shape);
}

Tensor slice(const Tensor& x, int dim, Index first, Index count) {
  require(first >= 0 && count >= 0 && first + count <= x.size(dim), x.shape(), " has no entries ", first,
          " to ", first + count, " along dimension ", dim);
  const Index inner = x.shape().count_after(dim);
  const Tensor whole = columns_from(x, dim);
  Tensor part = whole.column_range(first * inner, count * inner);
  record({whole}, {&part}, [start = first * inner](Backward& pass) {
    const Matrix<float> grad = pass.output().matrix();
    run(pass.stream(), kernels::Copy{grad, pass.input(0).matrix().column_range(start, grad.columns), 1,
                                     kernels::Write::kAdd});
  });
  return reshape(part, x.shape().with(dim, count));
}

Tensor concat(const std::vector<Tensor>& parts, int dim) {
  require(!parts.empty(), "there is nothing to concatenate");
  const Tensor& front = parts.front();
  std::vector<Tensor> blocks;
  std::vector<Index> starts{0};
  Index size = 0;
  for (const Tensor& part : parts) {
    require(part.shape().with(dim, 0) == front.shape().with(dim, 0), "cannot concatenate ", front.shape(),
            " and ", part.shape(), " along dimension ", dim);
    blocks.push_back(columns_from(part, dim));
    starts.push_back(starts.back() + blocks.back().columns());
    size += part.size(dim);
  }
  Tensor out = front.new_empty({blocks.front().rows(), starts.back()});
  for (std::size_t i = 0; i < blocks.size(); ++i)
    assign(out.column_range(starts[i], blocks[i].columns()), blocks[i]);
  record(blocks, {&out}, [starts](Backward& pass) {
    for (std::size_t i = 0; i + 1 < starts.size(); ++i) {
      if (!pass.wants(i)) continue;
      const auto [grad, write] = pass.destination(i);
      run(pass.stream(), kernels::Copy{pass.output().matrix().column_range(starts[i], grad.columns()),
                                       grad.matrix(), 1, write});
    }
  });
  return out.view(front.shape().with(dim, size));
}

}  // namespace weir
