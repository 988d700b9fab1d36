// The lowest rung ships too: it is what the op does with graphs that do not fit a block. Here none does.

#include "kernels/diffpool/diffpool.h"
#include "kernels/ladder.h"

namespace weir::kernels {
namespace {

void never_fits(Stream, const DiffPoolFits& k) { *k.answer = false; }

const Rung kRung("diffpool/separate_ops", &never_fits);

}  // namespace
}  // namespace weir::kernels
