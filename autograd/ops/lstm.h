#pragma once

#include "autograd/parameters.h"

namespace weir {

/// Each holds the forward direction's rows and then the reverse's, with gates in PyTorch's order.
struct LstmWeights {
  Weight input;      ///< [2 * 4H, in]
  Weight recurrent;  ///< [2 * 4H, H]
  Tensor bias;       ///< [2 * 4H]
};

/// One bidirectional layer. It gives [items, steps, 2H], with zeros for padding.
///
/// x        [items, steps, in], finite in its padding too
/// lengths  [items], optional
Tensor bilstm(const Tensor& x, const LstmWeights& weights, const Tensor& lengths = {});

}  // namespace weir
