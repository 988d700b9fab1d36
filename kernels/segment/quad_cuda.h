#pragma once

#include <cstdint>

#include "kernels/ladder.h"
#include "kernels/simt/simt.h"

// Four neighbouring columns in one thread, which move in one 16-byte load or store. A `Quad` reads like a
// float in a formula, and `QuadLanes` like `Lanes`. This follows `kernels/portable.h`.

namespace weir::kernels::gpu::aggregation {

struct QuadMask {
  bool x, y, z, w;
};

struct alignas(16) Quad {
  Quad() = default;
  WEIR_INLINE Quad(float all) : x(all), y(all), z(all), w(all) {}
  WEIR_INLINE Quad(float a, float b, float c, float d) : x(a), y(b), z(c), w(d) {}

  friend WEIR_INLINE Quad operator+(Quad a, Quad b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }
  friend WEIR_INLINE Quad operator-(Quad a, Quad b) { return {a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w}; }
  friend WEIR_INLINE Quad operator*(Quad a, Quad b) { return {a.x * b.x, a.y * b.y, a.z * b.z, a.w * b.w}; }
  friend WEIR_INLINE QuadMask operator<(Quad a, Quad b) {
    return {a.x < b.x, a.y < b.y, a.z < b.z, a.w < b.w};
  }
  friend WEIR_INLINE QuadMask operator==(Quad a, Quad b) {
    return {a.x == b.x, a.y == b.y, a.z == b.z, a.w == b.w};
  }
  friend WEIR_INLINE QuadMask is_nan(Quad a) {
    return {gpu::is_nan(a.x), gpu::is_nan(a.y), gpu::is_nan(a.z), gpu::is_nan(a.w)};
  }
  friend WEIR_INLINE Quad select(QuadMask mask, Quad yes, Quad no) {
    return {mask.x ? yes.x : no.x, mask.y ? yes.y : no.y, mask.z ? yes.z : no.z, mask.w ? yes.w : no.w};
  }
  friend WEIR_INLINE Quad max(Quad a, Quad b) {
    return {gpu::max(a.x, b.x), gpu::max(a.y, b.y), gpu::max(a.z, b.z), gpu::max(a.w, b.w)};
  }

  float x, y, z, w;
};

WEIR_INLINE float sum_of(Quad quad) { return (quad.x + quad.y) + (quad.z + quad.w); }
WEIR_INLINE float sum_of(float value) { return value; }

struct QuadLanes {
  Index column;

  WEIR_INLINE Quad operator()(const float* row) const {
    const float4 four = *reinterpret_cast<const float4*>(row + column);
    return {four.x, four.y, four.z, four.w};
  }
  WEIR_INLINE void store(float* row, Quad value) const {
    *reinterpret_cast<float4*>(row + column) = make_float4(value.x, value.y, value.z, value.w);
  }
};

/// How many columns one thread stands on.
template <class At>
inline constexpr int kColumnsAt = std::is_same_v<At, QuadLanes> ? 4 : 1;

/// Whether the rows of each matrix are whole, aligned quads. Those of an absent one are.
template <class... Values>
bool in_quads(const Matrix<Values>&... matrices) {
  return ((reinterpret_cast<std::uintptr_t>(matrices.data) % sizeof(Quad) == 0 && matrices.columns % 4 == 0 &&
           matrices.stride % 4 == 0) &&
          ...);
}

/// Calls `use` with the kind of lanes to launch. The general path is the same code on single columns.
template <class Use>
void with_lanes(bool quads, const Use& use) {
  if (quads) return use(QuadLanes{});
  PathLog::note("segment/single_columns");
  use(Lanes{});
}

}  // namespace weir::kernels::gpu::aggregation
