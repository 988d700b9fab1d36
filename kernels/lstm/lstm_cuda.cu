// The LSTM on a GPU starts at the top of its ladder. `paths_cuda.h` lists the rungs.

#include "kernels/lstm/lstm.h"

#include "kernels/portable.h"
// After the vocabulary:
#include "kernels/lstm/cell.h"
#include "kernels/lstm/gates_in_epilogue_cuda.h"
#include "kernels/lstm/persistent_cuda.h"
#include "kernels/lstm/product_then_gates_cuda.h"

WEIR_BEGIN_KERNELS

// For `ladder/`.
template void lstm::product_then_gates(Stream, const BiLstm&);
template void lstm::product_then_gates(Stream, const BiLstmBackward&);
template void lstm::gates_in_epilogue(Stream, const BiLstm&);
template void lstm::gates_in_epilogue(Stream, const BiLstmBackward&);

inline void execute(Target, Stream stream, const BiLstm& k) { lstm::persistent(stream, k); }
inline void execute(Target, Stream stream, const BiLstmBackward& k) { lstm::persistent(stream, k); }

WEIR_END_KERNELS

WEIR_KERNEL(BiLstm)
WEIR_KERNEL(BiLstmBackward)
