#pragma once

#include <vector>

#include "engine/backend.h"

namespace weir::bench {

/// Values of any type on a GPU, where a `Tensor` has only two.
template <class T>
class DeviceArray {
 public:
  DeviceArray(Stream stream, const std::vector<T>& values)
      : stream_(stream), memory_(stream, std::ssize(values)), bytes_(values.size() * sizeof(T)) {
    stream.backend().copy(data(), values.data(), bytes_, Backend::Direction::kToDevice);
  }

  T* data() const { return memory_.data(); }

  /// Leaves zeros behind.
  std::vector<T> take() const {
    std::vector<T> values(bytes_ / sizeof(T));
    stream_.backend().copy(values.data(), data(), bytes_, Backend::Direction::kToHost);
    stream_.backend().set_bytes(data(), 0, bytes_);
    return values;
  }

 private:
  Stream stream_;
  Scratch<T> memory_;
  std::size_t bytes_;
};

}  // namespace weir::bench
