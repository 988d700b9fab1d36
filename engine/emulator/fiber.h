#pragma once

#include <cstddef>

#include "guards.h"

namespace weir::emulator {

/// A stack of its own that the host switches to and from. TSan sees a thread, which no switch synchronises.
class Fiber {
 public:
  /// `body` must never return. Destroying the fiber abandons it.
  explicit Fiber(void (*body)());
  ~Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  /// From the host: runs the fiber until it yields.
  void resume();
  /// From the fiber.
  void yield();

 private:
  /// One end of a switch, as Boost.Context and each sanitizer know it.
  struct Context {
    void* registers = nullptr;
    const void* stack = nullptr;
    std::size_t stack_bytes = 0;
    void* asan_fake_stack = nullptr;
    void* tsan_thread = nullptr;
  };

  void switch_to(Context& target, Context& current);
  static void arrive(const Context& current, Context& previous, void* previous_registers);

  void (*body_)();
  Pages pages_;
  Context own_;
  Context host_;
};

}  // namespace weir::emulator
