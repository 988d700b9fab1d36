#pragma once

#include <functional>

#include "engine/stream.h"

namespace weir::bench {

/// How long the work takes until the device has finished it: between two events on a GPU, and by the wall
/// clock on the CPU.
double seconds_of(Stream stream, const std::function<void()>& work);

/// The shortest of several such times.
double best_seconds(Stream stream, const std::function<void()>& work, int tries);

}  // namespace weir::bench
