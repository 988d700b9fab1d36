#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "engine/base.h"

namespace weir {

/// Gives `visit` the places [begin, end) in order, `step` at a time.
void for_each_run(Index begin, Index end, Index step, const auto& visit) {
  for (Index first = begin; first < end; first += step) {
    std::vector<Index> places(std::min(step, end - first));
    std::iota(places.begin(), places.end(), first);
    visit(std::span<const Index>(places));
  }
}

}  // namespace weir
