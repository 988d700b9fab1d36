#pragma once

#include <cstddef>

// The sanitizers' hooks are weak, so one build of the emulator serves programs with and without them.

extern "C" {
[[gnu::weak]] void __asan_poison_memory_region(const volatile void* start, std::size_t bytes);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* start, std::size_t bytes);
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, std::size_t bytes);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** bottom, std::size_t* bytes);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_destroy_fiber(void* fiber);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
[[gnu::weak]] void __tsan_acquire(void* address);
[[gnu::weak]] void __tsan_release(void* address);
}

namespace weir::emulator {

inline bool under_asan() { return __asan_poison_memory_region != nullptr; }
inline bool under_tsan() { return __tsan_create_fiber != nullptr; }

/// Has ASan report any access to these bytes.
inline void forbid(const void* start, std::size_t bytes) {
  if (under_asan()) __asan_poison_memory_region(start, bytes);
}
inline void allow(const void* start, std::size_t bytes) {
  if (under_asan()) __asan_unpoison_memory_region(start, bytes);
}

/// Tells TSan that what precedes a `release` happens before what follows a later `acquire`.
class Ordering {
 public:
  void release() {
    if (under_tsan()) __tsan_release(this);
  }
  void acquire() {
    if (under_tsan()) __tsan_acquire(this);
  }
};

}  // namespace weir::emulator
