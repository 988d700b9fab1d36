#pragma once

#include <string>
#include <string_view>

#include "engine/base.h"

namespace weir {

enum class Device { kCpu, kCuda };

/// What the operands of products are rounded to. Sums, activations and gradients are always fp32.
enum class Precision { kFp32, kBf16 };

std::string_view to_text(Device device);
std::string_view to_text(Precision precision);

/// Whether this build has CUDA kernels, real or emulated.
#ifdef WEIR_HAS_CUDA
inline constexpr bool kCudaBuilt = true;
#else
inline constexpr bool kCudaBuilt = false;
#endif

/// Whether CUDA kernels run in the emulator. Such a build also fills new memory with NaN on both devices.
#ifdef WEIR_EMULATED
inline constexpr bool kEmulated = true;
#else
inline constexpr bool kEmulated = false;
#endif

/// Why no GPU can be used, or nothing if one can.
std::string why_no_gpu();

class Backend;

/// A handle to a device's queue of work and its memory. Work runs in the order given: at once on the CPU,
/// and later on a GPU. Any threads may share the CPU's stream, and one at a time may use a GPU's.
class Stream {
 public:
  explicit Stream(Device device = Device::kCpu);

  Device device() const;
  bool is_cpu() const { return device() == Device::kCpu; }
  Backend& backend() const { return *backend_; }
  bool operator==(const Stream&) const = default;

  /// Waits until all work given so far is done.
  void synchronize() const;

 private:
  Backend* backend_;
};

}  // namespace weir
