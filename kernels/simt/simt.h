#pragma once

// The GPU's side of `kernels/portable.h`, and the few words that hand-written CUDA kernels share.

#include <cmath>

#include "engine/cuda/runtime.h"
#include "engine/memory.h"
#include "kernels/kernel.h"

// clang-format off
#define WEIR_INLINE __device__ __forceinline__
#define WEIR_BEGIN_KERNELS namespace weir::kernels::gpu {
#define WEIR_END_KERNELS }
// clang-format on

WEIR_BEGIN_KERNELS

using cuda::launch;

/// Names the GPU in a call, so that the call finds this namespace's functions.
struct Target {};

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kAllLanes = 0xffffffffU;
inline constexpr int kBlockThreads = 256;

WEIR_INLINE int lane() { return static_cast<int>(threadIdx.x % kWarpSize); }
WEIR_INLINE int warp() { return static_cast<int>(threadIdx.x / kWarpSize); }
WEIR_INLINE Index thread_in_grid() { return static_cast<Index>(blockIdx.x) * blockDim.x + threadIdx.x; }

/// The block's dynamic shared memory.
template <class T>
WEIR_INLINE T* shared_memory() {
#ifdef WEIR_EMULATED
  return static_cast<T*>(emulator::shared_memory());
#else
  extern __shared__ __align__(16) unsigned char block_memory[];
  return reinterpret_cast<T*>(block_memory);
#endif
}

/// Combines the warp's 32 values in a fixed order, and gives every lane the result.
template <class Combine>
WEIR_INLINE float across_warp(float value, const Combine& combine) {
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(kAllLanes, value, distance));
  }
  return value;
}

using Floats = float;

WEIR_INLINE bool is_nan(float x) { return __builtin_isnan(x); }
WEIR_INLINE float select(bool condition, float yes, float no) { return condition ? yes : no; }
WEIR_INLINE float sqrt(float x) { return sqrtf(x); }
WEIR_INLINE float exp(float x) { return expf(x); }
WEIR_INLINE float log(float x) { return logf(x); }

/// A thread's own column. Its neighbours stand on the next ones, so a warp's loads coalesce.
struct Lanes {
  Index column;

  WEIR_INLINE float operator()(const float* row) const { return row[column]; }
  WEIR_INLINE void store(float* row, float value) const { row[column] = value; }

  template <class Function>
  WEIR_INLINE float generate(const Function& function) const {
    return function(column);
  }

  template <class Body>
  WEIR_INLINE void each_column(const Body& body) const {
    body(column);
  }
};

/// One warp. Every lane must reach each `sum`, `max` and `sync`.
struct Team {
  template <class Body>
  WEIR_INLINE static void each(Index size, const Body& body) {
    for (Index column = lane(); column < size; column += kWarpSize) body(Lanes{column});
  }

  template <class Term>
  WEIR_INLINE static float sum(Index size, const Term& term) {
    float total = 0;
    each(size, [&](Lanes at) { total += term(at); });
    return across_warp(total, [](float a, float b) { return a + b; });
  }

  template <class Term>
  WEIR_INLINE static float max(Index size, const Term& term) {
    float top = -INFINITY;
    each(size, [&](Lanes at) { top = fmaxf(top, term(at)); });
    return across_warp(top, [](float a, float b) { return fmaxf(a, b); });
  }

  WEIR_INLINE static bool leads() { return lane() == 0; }
  WEIR_INLINE static void sync() { __syncwarp(); }
};

/// One block. Every thread must reach each `sync`.
struct Crew {
  template <class Body>
  WEIR_INLINE static void each(Index size, const Body& body) {
    for (Index column = threadIdx.x; column < size; column += blockDim.x) body(Lanes{column});
  }

  template <class Body>
  WEIR_INLINE static void each_part(Index count, const Body& body) {
    for (Index part = warp(); part < count; part += blockDim.x / kWarpSize) body(part, Team{});
  }

  WEIR_INLINE static void sync() { __syncthreads(); }
};

template <class Kernel>
__global__ void __launch_bounds__(kBlockThreads)
    thread_per_element(const __grid_constant__ Kernel kernel, Grid grid) {
  const Index element = thread_in_grid();
  if (element >= grid.rows * grid.columns) return;
  const Index row = element / grid.columns;
  compute(kernel, row, Lanes{element - row * grid.columns});
}

template <class Kernel>
__global__ void __launch_bounds__(kBlockThreads)
    warp_per_task(const __grid_constant__ Kernel kernel, Index count) {
  const Index task = thread_in_grid() / kWarpSize;
  if (task < count) compute(kernel, task, Team{});
}

template <class Kernel>
__global__ void __launch_bounds__(kBlockThreads) block_per_task(const __grid_constant__ Kernel kernel) {
  compute(kernel, Index{blockIdx.x}, Crew{});
}

template <class Kernel>
void launch_work(Stream stream, const Kernel& kernel, Grid grid) {
  launch(thread_per_element<Kernel>, {ceil_div(grid.rows * grid.columns, kBlockThreads), kBlockThreads},
         stream, kernel, grid);
}

template <class Kernel>
void launch_work(Stream stream, const Kernel& kernel, Tasks tasks) {
  launch(warp_per_task<Kernel>, {ceil_div(tasks.count * kWarpSize, kBlockThreads), kBlockThreads}, stream,
         kernel, tasks.count);
}

template <class Kernel>
void launch_work(Stream stream, const Kernel& kernel, CrewTasks tasks) {
  launch(block_per_task<Kernel>, {tasks.count, kBlockThreads}, stream, kernel);
}

template <class Kernel>
void execute(Target, Stream stream, const Kernel& kernel) {
  launch_work(stream, kernel, kernel.work());
}

WEIR_END_KERNELS

// `WEIR_KERNEL(Name)` ends a source file, and makes `run` work for that kernel on this device.
#define WEIR_KERNEL(...)                                                      \
  template <>                                                                 \
  void weir::kernels::run_on_cuda(Stream stream, const __VA_ARGS__& kernel) { \
    execute(gpu::Target{}, stream, kernel);                                   \
  }
