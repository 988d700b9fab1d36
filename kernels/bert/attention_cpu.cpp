// A thread owns one head of one sequence. It packs that head's keys and values once, and then takes a block
// of queries at a time through both products, so the scores never leave its cache.

#include <hwy/aligned_allocator.h>

#include "kernels/bert/bert.h"
#include "kernels/matmul/matmul.h"
#include "kernels/portable.h"
// After the vocabulary:
#include "kernels/matmul/panels.h"
#include "kernels/matmul/words.h"

WEIR_BEGIN_KERNELS

/// Packs a right operand on the calling thread: `stored` is [k, n], or [n, k] if transposed.
class OwnPanels {
 public:
  OwnPanels(Matrix<const float> stored, bool transposed, Precision precision) {
    const Index columns = transposed ? stored.rows : stored.columns;
    const Index depth = ceil_div(transposed ? stored.columns : stored.rows, values_per_word(precision));
    words_ = hwy::AllocateAligned<float>(round_up(columns, kPanelColumns) * depth);
    if (!words_) throw std::bad_alloc();
    panels = {words_.get(), depth, precision};
    for (Index first = 0; first < columns; first += kPanelColumns) {
      const Index count = std::min(kPanelColumns, columns - first);
      const Matrix<float> panel{words_.get() + first * depth, depth, kPanelColumns};
      if (transposed) {
        pack_across(stored.row_range(first, count), precision, panel);
      } else {
        pack_down(stored.column_range(first, count), precision, panel);
      }
    }
  }

  Panels panels;

 private:
  hwy::AlignedFreeUniquePtr<float[]> words_;
};

/// Turns scores into exp(scale * (score - largest)), and returns their sum.
WEIR_INLINE float exponentiate(float* scores, Index size, float scale) {
  const float top = Team::max(size, [&](Lanes at) { return at(scores); });
  return Team::sum(size, [&](Lanes at) {
    const Floats weight = exp((at(scores) - top) * scale);
    at.store(scores, weight);
    return weight;
  });
}

inline void attend(const PackedAttention<float>::Head& head, Precision precision) {
  const Index length = head.out.rows;
  if (length == 0) return;
  const OwnPanels keys(head.keys, true, precision);
  const OwnPanels values(head.values, false, precision);
  const float scale = 1 / std::sqrt(static_cast<float>(head.out.columns));
  const Index stride = round_up(length, kLanes);
  const auto memory = hwy::AllocateAligned<float>(std::min(kBlockRows, length) * stride);
  if (!memory) throw std::bad_alloc();

  for (Index first = 0; first < length; first += kBlockRows) {
    const Index rows = std::min(kBlockRows, length - first);
    const Matrix<float> scores{memory.get(), rows, length, stride};
    const Matrix<float> out = head.out.row_range(first, rows);
    float totals[kBlockRows];
    multiply_block({.a = head.queries.row_range(first, rows), .b = keys.panels, .out = scores});
    for (Index row = 0; row < rows; ++row) totals[row] = exponentiate(scores.row(row), length, scale);
    multiply_block({.a = scores, .b = values.panels, .out = out});
    for (Index row = 0; row < rows; ++row) {
      const float share = 1 / totals[row];
      Team::each(out.columns, [&](Lanes at) { at.store(out.row(row), at(out.row(row)) * share); });
    }
  }
}

inline void execute(Target, Stream, const PackedAttention<float>& k) {
  const Index usual_length = k.out.rows / (k.sequences() + 1);
  parallel_for(k.sequences() * k.heads, grain_for(4 * usual_length * k.head_width()),
               [&](Index begin, Index end) {
                 for (Index task = begin; task < end; ++task)
                   attend(k.head(task / k.heads, task % k.heads), k.precision);
               });
}

WEIR_END_KERNELS

WEIR_KERNEL(PackedAttention<float>)
