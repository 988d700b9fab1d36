#pragma once

#include "engine/tensor.h"

namespace weir {

/// softmax(scale * queries keys') values, over each item's real steps.
///
/// queries  [items, queries, key width]
/// keys     [items, steps, key width]
/// values   [items, steps, value width]
/// lengths  [items], optional
Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values, float scale,
                 const Tensor& lengths = {});

}  // namespace weir
