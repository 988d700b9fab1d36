#include "fiber.h"

// The layer under boost::context::fiber, which would unwind a deadlocked kernel and tells TSan nothing.
#include <boost/context/detail/fcontext.hpp>

#include "sanitizers.h"

namespace weir::emulator {
namespace {

namespace context = boost::context::detail;

constexpr std::size_t kStackBytes = 256 << 10;
constexpr unsigned kWithoutSynchronising = 1;

/// Stacks that all began on a page boundary would compete for the same few cache sets.
std::size_t next_stagger() {
  static std::size_t count = 0;
  return count++ * 320 % 16384;
}

}  // namespace

Fiber::Fiber(void (*body)()) : body_(body), pages_(kPageBytes + kStackBytes) {
  pages_.open(kPageBytes, kStackBytes);
  const std::size_t stagger = next_stagger();
  own_.stack = pages_.begin() + kPageBytes;
  own_.stack_bytes = kStackBytes;
  own_.registers =
      context::make_fcontext(pages_.end() - stagger, kStackBytes - stagger, [](context::transfer_t from) {
        Fiber& fiber = *static_cast<Fiber*>(from.data);
        arrive(fiber.own_, fiber.host_, from.fctx);
        fiber.body_();
      });
  if (under_tsan()) own_.tsan_thread = __tsan_create_fiber(0);
}

Fiber::~Fiber() {
  if (!under_tsan()) return;
  // A switch there and back, in TSan's eyes only, orders all that the fiber did before what the host does
  // next.
  void* host = __tsan_get_current_fiber();
  __tsan_switch_to_fiber(own_.tsan_thread, kWithoutSynchronising);
  __tsan_switch_to_fiber(host, 0);
  __tsan_destroy_fiber(own_.tsan_thread);
}

void Fiber::resume() {
  if (under_tsan()) host_.tsan_thread = __tsan_get_current_fiber();
  switch_to(own_, host_);
}

void Fiber::yield() { switch_to(host_, own_); }

void Fiber::switch_to(Context& target, Context& current) {
  if (under_asan())
    __sanitizer_start_switch_fiber(&current.asan_fake_stack, target.stack, target.stack_bytes);
  if (under_tsan()) __tsan_switch_to_fiber(target.tsan_thread, kWithoutSynchronising);
  arrive(current, target, context::jump_fcontext(target.registers, this).fctx);
}

void Fiber::arrive(const Context& current, Context& previous, void* previous_registers) {
  previous.registers = previous_registers;
  if (under_asan())
    __sanitizer_finish_switch_fiber(current.asan_fake_stack, &previous.stack, &previous.stack_bytes);
}

}  // namespace weir::emulator
