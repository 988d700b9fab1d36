#pragma once

#include <span>
#include <vector>

#include "engine/random.h"

namespace weir {

struct PlanePoints {
  std::vector<float> x;
  std::vector<float> y;
};

/// Exact t-SNE (van der Maaten and Hinton, 2008) of `rows`, which is [count, width], at a perplexity of 30.
/// Its time and memory grow with the square of `count`, and its result does not depend on the threads.
PlanePoints tsne(std::span<const float> rows, Index count, RandomKey key);

}  // namespace weir
