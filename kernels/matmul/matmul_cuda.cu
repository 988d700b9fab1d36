// A product's size picks its way. `paths_cuda.h` lists them.

#include "kernels/matmul/paths_cuda.h"

WEIR_BEGIN_KERNELS

inline bool is_small(Stream stream, const Matmul& k) {
  return matmul::is_small(k.out.count, k.out.rows(), k.a.columns(), k.out.columns(),
                          matmul::rounds(stream, k.precision));
}
inline bool is_small(Stream stream, const MatmulPair& k) {
  return is_small(stream, k.first) && is_small(stream, k.second);
}
inline bool is_small(Stream stream, const Linear& k) {
  return matmul::is_small(1, k.out.rows, k.weight.columns, k.out.columns,
                          matmul::rounds(stream, k.precision));
}
inline bool is_small(Stream stream, const LinearBackward& k) { return is_small(stream, k.forward); }

template <class Kernel>
void by_size(Stream stream, const Kernel& k) {
  is_small(stream, k) ? matmul::in_one_launch(stream, k) : matmul::by_library(stream, k);
}

inline void execute(Target, Stream stream, const Matmul& k) { by_size(stream, k); }
inline void execute(Target, Stream stream, const MatmulPair& k) { by_size(stream, k); }
inline void execute(Target, Stream stream, const Linear& k) { by_size(stream, k); }
inline void execute(Target, Stream stream, const LinearBackward& k) { by_size(stream, k); }

WEIR_END_KERNELS

WEIR_KERNEL(Matmul)
WEIR_KERNEL(MatmulPair)
WEIR_KERNEL(Linear)
WEIR_KERNEL(LinearBackward)
