#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "block.h"
#include "failure.h"
#include "memory.h"
#include "weir_emulator.h"

namespace weir::emulator {

struct CardFacts {
  const char* key;  ///< As WEIR_EMULATOR_CARD spells it.
  const char* name;
  int major;
  int minor;
  int multiprocessors;
  int shared_kilobytes;  ///< For a block whose kernel has opted in.
  int memory_gigabytes;
};

inline constexpr int kMaxBlockThreads = 1024;
inline constexpr int kDefaultSharedBytes = 48 << 10;

/// One piece of a stream's work. It runs with device memory open, and may throw a Failure.
using Work = std::function<void()>;

struct Capture {
  cudaStreamCaptureMode mode;
  std::thread::id thread;
  std::vector<Work> work;
  const char* spoiled_by = nullptr;

  /// Fails for something that a capture forbids. The capture then yields no graph.
  [[noreturn]] void spoil(const char* forbidden);
};

/// The one emulated device.
struct Machine {
  Machine();
  const CardFacts& card() const;
  /// Of the code that runs: 80 for sm_80.
  int architecture() const;

  /// Captures the work, or does it at once.
  void submit(cudaStream_t stream, Work work);
  /// The stream's capture, or null. Fails if there is no such stream.
  Capture* capture_of(cudaStream_t stream);
  /// Spoils any capture whose mode keeps this thread from allocating, freeing and waiting for the device.
  void refuse_during_capture(const char* forbidden);

  std::mutex mutex;
  Settings settings;
  Scheduler scheduler{settings};
  Counters counters;
  DeviceMemory memory;
  std::map<cudaStream_t, std::optional<Capture>> streams{{nullptr, std::nullopt}};
  std::map<const void*, int> shared_limits;  ///< Bytes, for each kernel that has opted in.
  std::vector<std::unique_ptr<BlockRunner>> runners;
};

Machine& machine();

/// Makes the failure this thread's latest error.
cudaError_t record_error(const char* call, const Failure& failure);
const char* latest_diagnosis();

/// The frame of every call of the runtime: one at a time, and failures become error codes.
template <class Body>
cudaError_t runtime_call(const char* name, Body body) {
  try {
    Machine& device = machine();
    const std::scoped_lock lock(device.mutex);
    body(device);
    return cudaSuccess;
  } catch (const Failure& failure) {
    return record_error(name, failure);
  }
}

}  // namespace weir::emulator
