#pragma once

#include <cstdint>

#include "engine/base.h"

namespace weir {

/// How many threads CPU work uses, the caller's included. It starts as the cores that the process may use.
int thread_count();
void set_thread_count(int count);

namespace detail {
using RangeFunction = void (*)(const void* body, Index begin, Index end);
void parallel_for(Index count, Index grain, RangeFunction function, const void* body);
}  // namespace detail

/// Calls `body(begin, end)` on each `grain`-sized piece of [0, count), on the thread pool. The pieces do not
/// depend on the number of threads, so neither does a sum that is kept per piece (number `begin / grain`).
/// The first exception is thrown again here. A nested call runs on its own thread.
template <class Body>
void parallel_for(Index count, Index grain, const Body& body) {
  detail::parallel_for(
      count, grain,
      [](const void* erased, Index begin, Index end) { (*static_cast<const Body*>(erased))(begin, end); },
      &body);
}

/// The grain at which a piece of items, each touching `values` numbers, is worth handing to a thread.
constexpr Index grain_for(Index values) { return ceil_div(16384, values > 0 ? values : 1); }

/// Treats denormal floats as zero while it lives: they are a hundred times slower on many CPUs. The pool's
/// threads take the caller's mode, so a result never depends on which thread computed it.
class FlushDenormals {
 public:
  FlushDenormals();
  ~FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  std::uint64_t saved_;
};

}  // namespace weir
