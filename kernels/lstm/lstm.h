#pragma once

#include "kernels/matmul/matmul.h"

namespace weir::kernels {

/// The recurrence of a bidirectional LSTM layer, from zero states. The inputs' share of the gates needs no
/// recurrence, so the caller computes it for all steps in one product.
///
/// Each row of a matrix holds the forward direction and then the reverse, which starts at the item's own
/// length. Gates are in PyTorch's order: input, forget, cell, output. Padding steps give zeros.
struct BiLstm {
  Matrices<float> gates;         ///< [items, steps, 2 * 4H]: the inputs' share, with the bias
  Matrices<const float> weight;  ///< [2, 4H, H]
  Span<const Index> lengths;     ///< [items], optional
  Precision precision = Precision::kFp32;
  PackedWeight* packed_weight = nullptr;  ///< optional
  Matrices<float> out;                    ///< [items, steps, 2 * H]

  /// What the backward needs, both shaped like `out`. If they are given, `gates` is left activated.
  Matrices<float> cells;
  Matrices<float> previous;  ///< the state that each step started from

  WEIR_ANYWHERE Index hidden() const { return weight.columns(); }
  WEIR_ANYWHERE Index items() const { return gates.count; }
  WEIR_ANYWHERE Index steps() const { return gates.rows(); }

  void check() const {
    require(weight.count == 2 && weight.rows() == 4 * hidden() && gates.columns() == 8 * hidden(),
            "the gates ", gates, " do not fit the recurrent weight ", weight);
    require(!lengths || lengths.size == items(), "the lengths ", lengths, " do not fit the gates ", gates);
    require(out.count == items() && out.rows() == steps() && out.columns() == 2 * hidden(), "an LSTM over ",
            gates, " does not fit ", out);
    require((!cells && !previous) || (same_shape(cells, out) && same_shape(previous, out)),
            "the saved states ", cells, " and ", previous, " do not fit ", out);
  }
};

/// Overwrites `forward.gates` with the gradient of the gates before their activation. Every other gradient is
/// a product with that: the recurrent weight's is gates' previous.
struct BiLstmBackward {
  BiLstm forward;
  Matrices<const float> grad_out;

  void check() const {
    require(static_cast<bool>(forward.cells), "the LSTM's forward saved nothing for a backward");
    require(same_shape(grad_out, forward.out), "the gradient ", grad_out, " does not fit ", forward.out);
  }
};

}  // namespace weir::kernels
