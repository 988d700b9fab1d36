#pragma once

#include <cuda_runtime.h>
#include <gmock/gmock.h>
#include <weir_emulator.h>

#include <string>
#include <vector>

namespace weir::emulator {

#ifdef __SANITIZE_ADDRESS__
inline constexpr bool kAsan = true;
#else
inline constexpr bool kAsan = false;
#endif
#ifdef __SANITIZE_THREAD__
inline constexpr bool kTsan = true;
#else
inline constexpr bool kTsan = false;
#endif

inline constexpr unsigned kAllLanes = 0xFFFFFFFF;
inline constexpr Schedule kSchedules[] = {Schedule::kForward, Schedule::kReversed, Schedule::kShuffled};

/// Gives each test the default settings, whatever the environment says.
class Emulator : public testing::Test {
 protected:
  // TSan takes fibers for threads, and after a plain fork of many threads it ignores all ordering.
  Emulator() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
  ~Emulator() override { cudaGetLastError(); }

 private:
  ScopedSettings defaults_{Settings{}};
};

inline void ok(cudaError_t error) { ASSERT_EQ(error, cudaSuccess) << cudaGetErrorString(error); }

inline void expect_error(cudaError_t error, cudaError_t code, const std::string& words) {
  EXPECT_EQ(error, code);
  EXPECT_THAT(cudaGetErrorString(error), testing::HasSubstr(words));
}

template <class T>
class Buffer {
 public:
  explicit Buffer(std::size_t size) : size_(size) { ok(cudaMalloc(&data_, size * sizeof(T))); }
  explicit Buffer(const std::vector<T>& values) : Buffer(values.size()) { write(values); }
  ~Buffer() { ok(cudaFree(data_)); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  T* data() const { return data_; }
  void write(const std::vector<T>& values) const {
    ok(cudaMemcpyAsync(data_, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  }
  std::vector<T> read() const {
    std::vector<T> values(size_);
    ok(cudaMemcpyAsync(values.data(), data_, size_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  T* data_ = nullptr;
  std::size_t size_;
};

struct Launch {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};

template <class Kernel, class... Arguments>
cudaError_t launch(Kernel kernel, const Launch& shape, const Arguments&... arguments) {
  const cudaLaunchConfig_t config{shape.grid, shape.block, shape.shared_bytes, shape.stream, nullptr, 0};
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

template <class T>
T* shared() {
  return static_cast<T*>(shared_memory());
}

}  // namespace weir::emulator
