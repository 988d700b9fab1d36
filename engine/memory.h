#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "engine/stream.h"
#include "engine/views.h"

namespace weir {

/// Every buffer, and every parameter within its flat buffer, starts on this many bytes.
inline constexpr std::size_t kAlignment = 256;

/// A caching allocator. A freed block waits for the next request of its size class, so a repeated step
/// stops asking the device for memory. A block can be reused at once because a stream's work runs in order.
class Pool {
 public:
  explicit Pool(Backend& backend) : backend_(backend) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { trim(); }

  void* take(std::size_t bytes);
  void give_back(void* block, std::size_t bytes);

  /// Returns the waiting blocks to the device.
  void trim();

 private:
  Backend& backend_;
  std::recursive_mutex mutex_;
  std::unordered_map<std::size_t, std::vector<void*>> waiting_;  // by size class
};

/// Uninitialised memory on a stream's device. Copies share it, and the last one returns it to its pool.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Stream stream, Index bytes);

  void* data() const { return block_.get(); }

 private:
  std::shared_ptr<void> block_;
};

/// A kernel's temporary array.
template <class T>
class Scratch {
 public:
  Scratch() = default;
  Scratch(Stream stream, Index size) : buffer_(stream, size * static_cast<Index>(sizeof(T))), size_(size) {}

  T* data() const { return static_cast<T*>(buffer_.data()); }
  Span<T> span() const { return {data(), size_}; }
  Matrix<T> matrix(Index rows, Index columns) const { return {data(), rows, columns}; }
  Matrices<T> matrices(Index count, Index rows, Index columns) const {
    return {matrix(rows, columns), count, rows * columns};
  }

 private:
  Buffer buffer_;
  Index size_ = 0;
};

}  // namespace weir
