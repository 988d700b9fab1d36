#include "autograd/ops/sparsemax.h"

#include "autograd/tape.h"
#include "kernels/sparsemax/sparsemax.h"

namespace weir {

Tensor sparsemax(const Tensor& x) {
  Tensor out = x.new_empty(x.shape());
  run(x.stream(), kernels::Sparsemax{x.matrix(), out.matrix()});
  record({x}, {&out}, [out](Backward& pass) {
    run(pass.stream(),
        kernels::SparsemaxBackward{out.matrix(), pass.output().matrix(), pass.input(0).matrix()});
  });
  return out;
}

}  // namespace weir
