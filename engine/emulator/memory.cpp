#include "memory.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstring>
#include <iterator>

#include "failure.h"
#include "sanitizers.h"

namespace weir::emulator {
namespace {

constexpr std::size_t kArenaBytes = std::size_t{8} << 30;
constexpr std::size_t kHugePageBytes = 2 << 20;
constexpr std::size_t kAlignment = 256;
constexpr std::size_t kGuardBytes = 512;

/// Whether a word, which may as well be a size or a seed, is the address of something that the host can read.
bool is_host_address(void* address) {
  constexpr std::uintptr_t kLowest = std::uintptr_t{1} << 46;  // Linux puts heaps and stacks above this.
  const auto word = reinterpret_cast<std::uintptr_t>(address);
  if (word < kLowest || word >= 4 * kLowest) return false;
  char byte = 0;
  const iovec to{&byte, 1};
  const iovec from{address, 1};
  return syscall(SYS_process_vm_readv, getpid(), &to, 1, &from, 1, 0) == 1;
}

}  // namespace

std::byte* DeviceMemory::Allocation::guard_begin() const { return data - kGuardBytes; }
std::byte* DeviceMemory::Allocation::guard_end() const {
  return data + round_up(bytes, kAlignment) + kGuardBytes;
}

DeviceMemory::DeviceMemory() : arena_(kArenaBytes) {
  madvise(arena_.begin(), kArenaBytes, MADV_HUGEPAGE);  // Fewer pages to open and close at each launch.
}

void* DeviceMemory::allocate(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  const auto demand_room = [&](bool room) {
    demand(room, cudaErrorMemoryAllocation, "out of memory: no room for ", bytes, " bytes");
  };
  demand_room(bytes < kArenaBytes);
  Allocation fresh{arena_.begin() + kGuardBytes, bytes};
  for (const auto& [begin, taken] : allocations_) {
    if (fresh.guard_end() <= begin) break;
    fresh.data = taken.guard_end() + kGuardBytes;
  }
  demand_room(fresh.guard_end() <= arena_.end());
  if (const std::size_t needed = round_up(fresh.guard_end() - arena_.begin(), kHugePageBytes);
      needed > extent_) {
    forbid(arena_.begin() + extent_, needed - extent_);
    extent_ = needed;
  }

  const Access access(*this);
  allow(fresh.data, bytes);
  std::memset(fresh.data, 0xFF, bytes);
  write_guard(fresh.guard_begin(), fresh.data);
  write_guard(fresh.data + bytes, fresh.guard_end());
  allocations_.emplace(fresh.guard_begin(), fresh);
  return fresh.data;
}

void DeviceMemory::free(void* pointer) {
  if (!pointer) return;
  const Allocation* allocation = find(pointer);
  demand(allocation && allocation->data == pointer, cudaErrorInvalidValue, pointer,
         " is not a live allocation");
  forbid(pointer, round_up(allocation->bytes, kAlignment));
  allocations_.erase(allocation->guard_begin());
}

const DeviceMemory::Allocation* DeviceMemory::find(const void* pointer) const {
  const auto next = allocations_.upper_bound(pointer);
  if (next == allocations_.begin()) return nullptr;
  const Allocation& allocation = std::prev(next)->second;
  return pointer < allocation.guard_end() ? &allocation : nullptr;
}

void DeviceMemory::check_operand(const Operand& operand) const {
  if (operand.bytes == 0) return;
  const Allocation* allocation = find(operand.data);
  demand(allocation, cudaErrorIllegalAddress, operand.name, " is not in allocated device memory");
  const std::ptrdiff_t offset = static_cast<const std::byte*>(operand.data) - allocation->data;
  demand(offset >= 0 && operand.bytes <= allocation->bytes && offset + operand.bytes <= allocation->bytes,
         cudaErrorIllegalAddress, operand.name, " is out of bounds: ", operand.bytes, " bytes at offset ",
         offset, " of an allocation of ", allocation->bytes);
  demand(offset % operand.alignment == 0, cudaErrorMisalignedAddress, operand.name, " is not aligned to ",
         operand.alignment, " bytes");
}

void DeviceMemory::check_argument(std::uintptr_t word) const {
  void* pointer = std::bit_cast<void*>(word);
  if (contains(pointer)) {
    demand(find(pointer), cudaErrorIllegalAddress,
           "an argument points to device memory that is not allocated");
  } else {
    demand(!is_host_address(pointer), cudaErrorIllegalAddress, "an argument points to host memory, at ",
           pointer);
  }
}

void DeviceMemory::check_guards() const {
  std::string diagnosis;
  for (const auto& [begin, allocation] : allocations_) {
    for (const auto& [from, to] : {std::pair{allocation.guard_begin(), allocation.data},
                                   std::pair{allocation.data + allocation.bytes, allocation.guard_end()}}) {
      const std::byte* damage = find_damage(from, to);
      if (!damage) continue;
      write_guard(from, to);
      if (!diagnosis.empty()) continue;
      diagnosis = text("out-of-bounds write at offset ", damage - allocation.data, " of an allocation of ",
                       allocation.bytes, " bytes");
    }
  }
  demand(diagnosis.empty(), cudaErrorIllegalAddress, diagnosis);
}

}  // namespace weir::emulator
