#include "kernels/simd/target.h"

#include <hwy/targets.h>

#include <array>

#include "engine/error.h"

namespace weir::kernels {
namespace {

CpuTarget& chosen() {
  static CpuTarget target = best_cpu_target();
  return target;
}

}  // namespace

std::string_view to_text(CpuTarget target) {
  return std::array{"baseline", "avx2", "avx512"}.at(static_cast<std::size_t>(target));
}

CpuTarget best_cpu_target() {
  const auto usable = hwy::SupportedTargets() & HWY_TARGETS;
  if ((usable & HWY_AVX3) != 0) return CpuTarget::kAvx512;
  return (usable & HWY_AVX2) != 0 ? CpuTarget::kAvx2 : CpuTarget::kBaseline;
}

CpuTarget cpu_target() { return chosen(); }

void set_cpu_target(CpuTarget target) {
  require(target <= best_cpu_target(), "this processor cannot run ", target);
  chosen() = target;
}

}  // namespace weir::kernels
