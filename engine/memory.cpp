#include "engine/memory.h"

#include <algorithm>
#include <bit>

#include "engine/backend.h"

namespace weir {
namespace {

/// Eight classes per power of two waste an eighth at most. The emulator gets exact sizes, to see overruns.
std::size_t size_class(std::size_t bytes) {
  if (kEmulated) return bytes;
  const std::size_t step = std::max(kAlignment, std::bit_floor(bytes) / 8);
  return (bytes + step - 1) / step * step;
}

}  // namespace

void* Pool::take(std::size_t bytes) {
  const std::size_t size = size_class(bytes);
  const std::scoped_lock lock(mutex_);
  if (std::vector<void*>& blocks = waiting_[size]; !blocks.empty()) {
    void* block = blocks.back();
    blocks.pop_back();
    return block;
  }
  void* block = backend_.allocate(size);
  if (block == nullptr) {
    trim();
    block = backend_.allocate(size);
  }
  require(block != nullptr, "out of memory on the ", backend_.name(), ", asking for ", (size >> 20U) + 1,
          " MB");
  return block;
}

void Pool::give_back(void* block, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  waiting_[size_class(bytes)].push_back(block);
}

void Pool::trim() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [size, blocks] : waiting_) {
    for (void* block : blocks) backend_.release(block);
  }
  waiting_.clear();
}

Buffer::Buffer(Stream stream, Index bytes) {
  // Even an empty buffer has an address, since a null view means an absent argument.
  const auto size = static_cast<std::size_t>(std::max<Index>(bytes, 1));
  const std::shared_ptr<Pool>& pool = stream.backend().pool();
  block_ = {pool->take(size), [pool, size](void* block) { pool->give_back(block, size); }};
  if (kEmulated) stream.backend().set_bytes(data(), 0xff, size);
}

}  // namespace weir
