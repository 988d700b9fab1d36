// The LSTM's lower rungs ship too, as the paths for other sizes and older cards. Here they get their names.

#include "kernels/ladder.h"
#include "kernels/lstm/paths_cuda.h"

namespace weir::kernels::gpu::lstm {
namespace {

const Rung kProductThenGates("lstm/product_then_gates", &product_then_gates<BiLstm>,
                             &product_then_gates<BiLstmBackward>);
const Rung kGatesInEpilogue("lstm/gates_in_epilogue", &gates_in_epilogue<BiLstm>,
                            &gates_in_epilogue<BiLstmBackward>);

}  // namespace
}  // namespace weir::kernels::gpu::lstm
