#pragma once

#include <string_view>

namespace weir::kernels {

/// The instruction sets that CPU kernels are built for, from the plainest up. `kBaseline` is NEON on Arm.
enum class CpuTarget { kBaseline, kAvx2, kAvx512 };

std::string_view to_text(CpuTarget target);

/// The best that this processor runs.
CpuTarget best_cpu_target();

/// The one in use: the best, unless a test or benchmark has chosen a plainer one.
CpuTarget cpu_target();
void set_cpu_target(CpuTarget target);

}  // namespace weir::kernels
