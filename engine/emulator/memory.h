#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "guards.h"
#include "weir_emulator/library.h"

namespace weir::emulator {

/// One arena, closed to the host except while the device works. Each allocation lies between two guards.
class DeviceMemory {
 public:
  /// Opens the arena for a scope.
  class Access {
   public:
    explicit Access(const DeviceMemory& memory) : memory_(memory) { memory.arena_.open(0, memory.extent_); }
    ~Access() { memory_.arena_.close(0, memory_.extent_); }
    Access(const Access&) = delete;
    Access& operator=(const Access&) = delete;

   private:
    const DeviceMemory& memory_;
  };

  DeviceMemory();

  void* allocate(std::size_t bytes);
  void free(void* pointer);

  /// The part of the arena that has never been in use.
  std::size_t free_bytes() const { return arena_.end() - arena_.begin() - extent_; }

  /// Whether the address is in the arena, allocated or not.
  bool contains(const void* pointer) const { return pointer >= arena_.begin() && pointer < arena_.end(); }

  void check_operand(const Operand& operand) const;
  /// Fails if a word of a kernel's arguments points to the host's memory, or to freed device memory.
  void check_argument(std::uintptr_t word) const;
  /// Fails if a guard was written to, and mends it. Needs Access.
  void check_guards() const;

 private:
  struct Allocation {
    std::byte* data;
    std::size_t bytes;

    std::byte* guard_begin() const;
    std::byte* guard_end() const;
  };

  /// The allocation that holds this address, in itself or in its guards, or null.
  const Allocation* find(const void* pointer) const;

  Pages arena_;
  std::size_t extent_ = 0;                         ///< Bytes of the arena that have ever been in use.
  std::map<const void*, Allocation> allocations_;  ///< By guard_begin().
};

}  // namespace weir::emulator
