#include "bench/gpu.h"

#include <memory>

#include "engine/cuda/cublas.h"
#include "engine/cuda/runtime.h"

namespace weir::bench {
namespace {

using cuda::check;

auto new_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "create an event");
  return std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)>(event, cudaEventDestroy);
}

}  // namespace

double seconds_between_events(Stream stream, const std::function<void()>& work) {
  const auto start = new_event();
  const auto end = new_event();
  check(cudaEventRecord(start.get(), cuda::native(stream)), "record an event");
  work();
  check(cudaEventRecord(end.get(), cuda::native(stream)), "record an event");
  check(cudaEventSynchronize(end.get()), "finish its work");
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "read its clock");
  return milliseconds / 1e3;
}

void copy_on_gpu(Stream stream, void* to, const void* from, Index bytes) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, cuda::native(stream)), "copy");
}

void square_on_gpu(Stream stream, const void* operand, Precision precision, Index size, void* out) {
  cuda::LibraryProduct product{.a = {operand, precision == Precision::kBf16 ? 2 : 4, size, size, size, 0},
                               .out = {out, 4, size, size, size, 0}};
  product.b = product.a;
  product.b.transposed = true;
  require(cuda::try_multiply(stream, product), "cuBLAS has no algorithm for a size of ", size);
}

}  // namespace weir::bench
