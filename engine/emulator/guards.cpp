#include "guards.h"

#include <sys/mman.h>

#include <cstdint>

#include "failure.h"
#include "sanitizers.h"

namespace weir::emulator {
namespace {

using Word [[gnu::may_alias]] = std::uint64_t;
constexpr std::uint64_t kGuard = 0x7FA57FA57FA57FA5;  // NaN as fp32 and as bf16.

std::size_t place_in_word(const std::byte* at) { return reinterpret_cast<std::uintptr_t>(at) % sizeof(Word); }
std::byte guard_byte(const std::byte* at) {
  return static_cast<std::byte>(kGuard >> (8 * place_in_word(at)));
}

}  // namespace

Pages::Pages(std::size_t bytes)
    : start_(static_cast<std::byte*>(
          mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))),
      bytes_(bytes) {
  demand(start_ != MAP_FAILED, cudaErrorMemoryAllocation, "cannot reserve ", bytes,
         " bytes of address space");
}

Pages::~Pages() {
  allow(start_, bytes_);
  munmap(start_, bytes_);
}

void Pages::open(std::size_t offset, std::size_t bytes) const {
  demand(mprotect(start_ + offset, bytes, PROT_READ | PROT_WRITE) == 0, cudaErrorMemoryAllocation,
         "the host is out of memory");
}

void Pages::close(std::size_t offset, std::size_t bytes) const {
  mprotect(start_ + offset, bytes, PROT_NONE);
}

void write_guard(std::byte* begin, std::byte* end) {
  for (; place_in_word(begin) != 0; ++begin) *begin = guard_byte(begin);
  for (; begin < end; begin += sizeof(Word)) *reinterpret_cast<Word*>(begin) = kGuard;
}

const std::byte* find_damage(const std::byte* begin, const std::byte* end) {
  for (; place_in_word(begin) != 0; ++begin) {
    if (*begin != guard_byte(begin)) return begin;
  }
  Word difference = 0;
  for (const std::byte* at = begin; at < end; at += sizeof(Word)) {
    difference |= *reinterpret_cast<const Word*>(at) ^ kGuard;
  }
  if (difference == 0) return nullptr;
  while (*begin == guard_byte(begin)) ++begin;
  return begin;
}

}  // namespace weir::emulator
