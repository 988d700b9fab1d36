// Sparsemax, against the closed form on sorted logits.

#include <algorithm>

#include "autograd/ops/sparsemax.h"
#include "tests/harness/cases.h"

namespace weir::test {
namespace {

Arrays sorted_sparsemax(const Arrays& in) {
  const Array& x = in[0];
  Array out(x.shape);
  const Index size = x.shape[-1];
  for (Index row = 0; row < x.rows(); ++row) {
    std::vector<double> sorted(x.values.begin() + row * size, x.values.begin() + (row + 1) * size);
    std::ranges::sort(sorted, std::greater());
    double tau = 0;
    double total = 0;
    for (Index kept = 1; kept <= size; ++kept) {
      total += sorted[kept - 1];
      if (const double bar = (total - 1) / static_cast<double>(kept); sorted[kept - 1] > bar) tau = bar;
    }
    for (Index column = 0; column < size; ++column) out(row, column) = std::max(x(row, column) - tau, 0.0);
  }
  return {out};
}

const Cases kCases([] {
  // Narrow logits keep every column, and wide ones few.
  for (const Input& input :
       {Input{{3, 2, 37}}, Input{{2, 150}, -9, -5}, Input{{4, 5}, 0, 0.1F}, Input{{3, 1}}, Input{{0, 5}}}) {
    add_case({named("sparsemax", input.shape),
              {input},
              [](const Tensors& in) { return Tensors{sparsemax(in[0])}; },
              sorted_sparsemax});
  }
});

}  // namespace
}  // namespace weir::test
