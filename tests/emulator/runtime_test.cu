// The rules of the runtime, cuBLAS and CUB.

#include <cublasLt.h>

#include <array>
#include <cmath>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "tests/emulator/fixture.h"

namespace weir::emulator {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;

TEST_F(Emulator, AllocatesAlignedNansThatTheHostCannotRead) {
  const Buffer<float> first(3);
  const Buffer<float> second(5);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(second.data()) % 256, 0);
  EXPECT_THAT(second.read(), Each(IsNan()));
  const volatile float* device = first.data();
  EXPECT_DEATH(std::exit(*device > 0), "the host touched device memory");
}

TEST_F(Emulator, RefusesBadAllocationsAndCopies) {
  const Buffer<int> device(4);
  std::array<int, 8> host{};
  void* huge = nullptr;
  expect_error(cudaMalloc(&huge, ~std::size_t{0}), cudaErrorMemoryAllocation, "out of memory");
  expect_error(cudaFree(device.data() + 1), cudaErrorInvalidValue, "not a live allocation");
  expect_error(cudaMemcpyAsync(device.data(), host.data(), 16, cudaMemcpyDeviceToHost), cudaErrorInvalidValue,
               "from the host to the device");
  expect_error(cudaMemcpyAsync(host.data(), device.data(), 20, cudaMemcpyDefault), cudaErrorIllegalAddress,
               "the source is out of bounds");
  expect_error(cudaMemsetAsync(host.data(), 0, 4), cudaErrorIllegalAddress, "not in allocated device memory");
  EXPECT_EQ(cudaGetLastError(), cudaErrorIllegalAddress);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

__global__ void idle() {}
__global__ void take_large(std::array<char, 4096>, int) {}

TEST_F(Emulator, RefusesABadLaunch) {
  expect_error(launch(idle, {0, 32}), cudaErrorInvalidConfiguration, "the grid is empty");
  expect_error(launch(idle, {{1, 65536}, 32}), cudaErrorInvalidConfiguration, "a grid of 1 x 65536 x 1");
  expect_error(launch(idle, {1, {32, 33}}), cudaErrorInvalidConfiguration, "exceeds 1024 threads");
  expect_error(launch(idle, {1, {1, 1, 65}}), cudaErrorInvalidConfiguration, "a block of 1 x 1 x 65");
  expect_error(launch(take_large, {}, std::array<char, 4096>{}, 0), cudaErrorInvalidValue, "4100 bytes");
  ok(launch(idle, {1, 1024}));
}

__global__ void fill_shared(int bytes) { std::memset(shared_memory(), 0, bytes); }

TEST_F(Emulator, LimitsSharedMemoryAsEachCardDoes) {
  const auto run = [](int bytes) {
    return launch(fill_shared, {1, 1, static_cast<std::size_t>(bytes)}, bytes);
  };
  const auto opt_in = [](int bytes) {
    return cudaFuncSetAttribute(fill_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  };
  ok(run(48 << 10));
  expect_error(run((48 << 10) + 1), cudaErrorInvalidValue, "limit of 49152");
  for (const auto& [card, most] : {std::pair{Card::kT4, 64 << 10}, std::pair{Card::kRtx4090, 99 << 10},
                                   std::pair{Card::kA100, 163 << 10}, std::pair{Card::kH100, 227 << 10}}) {
    const ScopedSettings scope({.card = card});
    cudaDeviceProp properties{};
    ok(cudaGetDeviceProperties(&properties, 0));
    EXPECT_EQ(properties.sharedMemPerBlockOptin, most);
    expect_error(opt_in(most + 1), cudaErrorInvalidValue, properties.name);
    ok(opt_in(most));
    ok(run(most));
  }
  ok(opt_in(48 << 10));
}

class EmulatedStream : public Emulator {
 protected:
  EmulatedStream() { ok(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)); }
  ~EmulatedStream() override { ok(cudaStreamDestroy(stream)); }

  template <class Body>
  cudaGraphExec_t capture(Body body) {
    ok(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    body();
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    ok(cudaStreamEndCapture(stream, &graph));
    ok(cudaGraphInstantiate(&executable, graph, 0));
    ok(cudaGraphDestroy(graph));
    return executable;
  }

  cudaStream_t stream = nullptr;
};

__global__ void add(int* total, long amount) { *total += amount; }

TEST_F(EmulatedStream, ReplaysAGraphWithItsRecordedArguments) {
  const Buffer<int> total(std::vector{0});
  int amount = 3;
  cudaGraphExec_t graph = capture([&] { ok(launch(add, {.stream = stream}, total.data(), amount)); });
  amount = 1000;
  EXPECT_THAT(total.read(), ElementsAre(0));

  total.write({10});
  const Counters before = counters();
  ok(cudaGraphLaunch(graph, stream));
  ok(cudaGraphLaunch(graph, stream));
  ok(cudaStreamSynchronize(stream));
  EXPECT_THAT(total.read(), ElementsAre(16));
  const Counters after = counters();
  EXPECT_EQ(after.launches, before.launches);
  EXPECT_EQ(after.allocations, before.allocations);
  EXPECT_EQ(after.graph_launches, before.graph_launches + 2);
  EXPECT_EQ(after.waits, before.waits + 1);
  EXPECT_EQ(after.host_copies, before.host_copies + 1);
  ok(cudaGraphExecDestroy(graph));
}

TEST_F(EmulatedStream, RefusesToReplayOnFreedMemory) {
  cudaGraphExec_t graph = nullptr;
  {
    const Buffer<int> total(1);
    graph = capture([&] { ok(launch(add, {.stream = stream}, total.data(), 1)); });
  }
  expect_error(cudaGraphLaunch(graph, stream), cudaErrorIllegalAddress, "not allocated");
  ok(cudaGraphExecDestroy(graph));
}

TEST_F(EmulatedStream, RefusesForbiddenCallsDuringCapture) {
  const Buffer<int> device(1);
  int host = 0;
  void* fresh = nullptr;
  const std::pair<const char*, std::function<cudaError_t()>> calls[] = {
      {"allocating", [&] { return cudaMalloc(&fresh, 4); }},
      {"freeing", [&] { return cudaFree(device.data()); }},
      {"waiting", [&] { return cudaStreamSynchronize(stream); }},
      {"pageable", [&] { return cudaMemcpyAsync(device.data(), &host, 4, cudaMemcpyHostToDevice, stream); }},
      {"default stream", [] { return launch(idle, {}); }}};
  for (const auto& [words, call] : calls) {
    ok(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    expect_error(call(), cudaErrorStreamCaptureUnsupported, words);
    cudaGraph_t graph = nullptr;
    expect_error(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated, words);
    EXPECT_EQ(graph, nullptr);
  }
}

TEST_F(EmulatedStream, TimesOnlyRecordedEvents) {
  cudaEvent_t event = nullptr;
  float milliseconds = -1;
  ok(cudaEventCreate(&event));
  expect_error(cudaEventElapsedTime(&milliseconds, event, event), cudaErrorInvalidResourceHandle, "recorded");
  ok(cudaEventRecord(event, stream));
  ok(cudaEventSynchronize(event));
  ok(cudaEventElapsedTime(&milliseconds, event, event));
  EXPECT_EQ(milliseconds, 0);
  ok(cudaEventDestroy(event));
}

class EmulatedCublas : public EmulatedStream {
 protected:
  EmulatedCublas() { EXPECT_EQ(cublasLtCreate(&handle), CUBLAS_STATUS_SUCCESS); }
  ~EmulatedCublas() override { cublasLtDestroy(handle); }

  /// c = epilogue(a b), for a single column `a` and a single number `b`.
  struct Scaling {
    const void* a;
    const void* b;
    float* c;
    int rows;
    int leading = rows;
    cudaDataType type = CUDA_R_32F;
    cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
    const float* bias = nullptr;
  };

  /// "success", or the diagnosis. The preference promises the default alignment of 256 bytes.
  std::string scale(const Scaling& s) {
    cublasLtMatrixLayout_t a = nullptr;
    cublasLtMatrixLayout_t b = nullptr;
    cublasLtMatrixLayout_t c = nullptr;
    cublasLtMatmulDesc_t operation = nullptr;
    cublasLtMatmulPreference_t preference = nullptr;
    cublasLtMatrixLayoutCreate(&a, s.type, s.rows, 1, s.leading);
    cublasLtMatrixLayoutCreate(&b, s.type, 1, 1, 2);
    cublasLtMatrixLayoutCreate(&c, CUDA_R_32F, s.rows, 1, s.leading);
    cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &s.epilogue, 4);
    cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                                   static_cast<const void*>(&s.bias), 8);
    cublasLtMatmulPreferenceCreate(&preference);
    cublasLtMatmulHeuristicResult_t best{};
    int found = 0;
    cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(handle, operation, a, b, c, c, preference, 1, &best, &found);
    const float one = 1;
    const float zero = 0;
    if (found == 1) {
      status = cublasLtMatmul(handle, operation, &one, s.a, a, s.b, b, &zero, s.c, c, s.c, c, &best.algo,
                              nullptr, 0, stream);
    }
    for (auto* layout : {a, b, c}) cublasLtMatrixLayoutDestroy(layout);
    cublasLtMatmulDescDestroy(operation);
    cublasLtMatmulPreferenceDestroy(preference);
    return cublasLtGetStatusString(status);
  }

  cublasLtHandle_t handle = nullptr;
};

TEST_F(EmulatedCublas, AddsTheBiasDownColumnsBeforeReluAndIgnoresAnUnwrittenOutput) {
  const Buffer<std::uint16_t> two_three(std::vector<std::uint16_t>{0x4000, 0x4040});
  const Buffer<float> bias(std::vector{-5.0F, 1.0F});
  const Buffer<float> out(2);
  EXPECT_EQ(scale({two_three.data(), two_three.data(), out.data(), 2, 4, CUDA_R_16BF,
                   CUBLASLT_EPILOGUE_RELU_BIAS, bias.data()}),
            "success");
  EXPECT_THAT(out.read(), ElementsAre(0, 7));
}

TEST_F(EmulatedCublas, ChecksItsOperands) {
  const Buffer<float> in(4);
  const Buffer<float> out(3);
  const float on_host = 1;
  EXPECT_THAT(scale({in.data(), in.data(), out.data(), 3, 2}), HasSubstr("leading dimension of A"));
  EXPECT_THAT(scale({in.data(), in.data(), out.data(), 4}), HasSubstr("D is out of bounds"));
  EXPECT_THAT(scale({in.data(), &on_host, out.data(), 3}), HasSubstr("B is not in allocated"));
  EXPECT_THAT(scale({in.data() + 1, in.data(), out.data(), 3}), HasSubstr("A is not aligned to 256"));
  EXPECT_THAT(scale({in.data(), in.data(), out.data(), 3, 3, CUDA_R_32F, CUBLASLT_EPILOGUE_RELU}),
              HasSubstr("no algorithm"));
  EXPECT_THAT(scale({in.data(), in.data(), out.data(), 3, 4, CUDA_R_32F, CUBLASLT_EPILOGUE_BIAS}),
              HasSubstr("the bias is not in allocated"));
}

TEST_F(EmulatedCublas, IsRecordedUnderCapture) {
  const Buffer<float> in(1);
  const Buffer<float> out(std::vector{0.0F});
  cudaGraphExec_t graph = capture([&] { scale({in.data(), in.data(), out.data(), 1}); });
  EXPECT_THAT(out.read(), ElementsAre(0));
  in.write({3});
  ok(cudaGraphLaunch(graph, stream));
  EXPECT_THAT(out.read(), ElementsAre(9));
  ok(cudaGraphExecDestroy(graph));
}

TEST_F(Emulator, SortsPairsStablyByARangeOfBits) {
  const Buffer<int> keys(std::vector{6, -1, 3, 2, 8});
  const Buffer<int> values(std::vector{0, 1, 2, 3, 4});
  const Buffer<int> sorted_keys(5);
  const Buffer<int> sorted_values(5);
  std::size_t bytes = 0;
  const auto sort = [&](void* storage, int begin_bit, int end_bit) {
    return cub::DeviceRadixSort::SortPairs(storage, bytes, keys.data(), sorted_keys.data(), values.data(),
                                           sorted_values.data(), 5, begin_bit, end_bit);
  };
  ok(sort(nullptr, 0, 32));
  const Buffer<char> storage(bytes);
  ok(sort(storage.data(), 0, 32));
  EXPECT_THAT(sorted_keys.read(), ElementsAre(-1, 2, 3, 6, 8));
  ok(sort(storage.data(), 1, 3));
  EXPECT_THAT(sorted_values.read(), ElementsAre(4, 2, 3, 0, 1));
  expect_error(sort(storage.data(), 0, 33), cudaErrorInvalidValue, "range of bits");
  expect_error(sort(storage.data(), 0, 32), cudaErrorInvalidValue, "range of bits");  // nobody cleared it
  --bytes;
  expect_error(sort(storage.data(), 0, 32), cudaErrorInvalidValue, "bytes of storage");
}

TEST_F(Emulator, ScansInPlace) {
  const Buffer<long> values(std::vector<long>{3, 0, 4, 1});
  std::size_t bytes = 0;
  ok(cub::DeviceScan::ExclusiveSum(nullptr, bytes, values.data(), values.data(), 4));
  const Buffer<char> storage(bytes);
  ok(cub::DeviceScan::ExclusiveSum(storage.data(), bytes, values.data(), values.data(), 4));
  EXPECT_THAT(values.read(), ElementsAre(0, 3, 3, 7));
  expect_error(cub::DeviceScan::ExclusiveSum(storage.data(), bytes, values.data() + 1, values.data(), 4),
               cudaErrorIllegalAddress, "the input is out of bounds");
}

}  // namespace
}  // namespace weir::emulator
