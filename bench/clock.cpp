#include "bench/clock.h"

#include <algorithm>
#include <chrono>

#include "bench/gpu.h"

namespace weir::bench {

double seconds_of(Stream stream, const std::function<void()>& work) {
  if constexpr (kCudaBuilt) {
    if (!stream.is_cpu()) return seconds_between_events(stream, work);
  }
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double best_seconds(Stream stream, const std::function<void()>& work, int tries) {
  double best = seconds_of(stream, work);
  for (int i = 1; i < tries; ++i) best = std::min(best, seconds_of(stream, work));
  return best;
}

}  // namespace weir::bench
