#pragma once

#include "engine/tensor.h"

namespace weir {

/// The InfoNCE loss of N rows against their N texts, where rows of one class share a text. A text that stands
/// n times in the N x N softmax stands once in an N x C one, with log(n) added, so the square is never
/// formed.
///
/// similarities  [rows, classes], already divided by the temperature
/// labels        an index per row, `kNone` for padding
Tensor info_nce(const Tensor& similarities, const Tensor& labels);

}  // namespace weir
