#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

#include "engine/memory.h"
#include "engine/shape.h"
#include "engine/stream.h"
#include "engine/views.h"

namespace weir {

enum class DType { kFloat, kIndex };

template <class T>
concept Element = std::is_same_v<T, float> || std::is_same_v<T, Index>;

template <Element T>
inline constexpr DType kDTypeOf = std::is_same_v<T, float> ? DType::kFloat : DType::kIndex;

/// Where a tape keeps a tensor's gradient. Only autograd reads it.
struct TapeSlot {
  Index tape = kNone;
  Index number = kNone;
};

/// A handle to an array on one device. Copies share the memory.
///
/// The last dimension is contiguous. All the others together number the rows, which lie one stride apart, so
/// a range of columns is a tensor too. A default tensor is absent, and so are its views.
class Tensor {
 public:
  Tensor() = default;

  static Tensor empty(Stream stream, const Shape& shape, DType dtype = DType::kFloat);
  static Tensor zeros(Stream stream, const Shape& shape, DType dtype = DType::kFloat);
  static Tensor from(Stream stream, const Shape& shape, std::span<const float> values);
  static Tensor from(Stream stream, std::span<const Index> indices);
  Tensor new_empty(const Shape& shape) const { return empty(stream_, shape); }
  Tensor new_zeros(const Shape& shape) const { return zeros(stream_, shape); }

  explicit operator bool() const { return data_ != nullptr; }
  Stream stream() const { return stream_; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return shape_.rank(); }
  Index size(int dim) const { return shape_[dim]; }
  Index count() const { return shape_.count(); }
  Index rows() const { return rank() == 0 ? 1 : shape_.count_before(-1); }
  Index columns() const { return rank() == 0 ? 1 : shape_[-1]; }
  bool is_contiguous() const { return stride_ == columns() || rows() <= 1; }

  /// The same elements, and the same gradient, in another shape. A strided tensor must keep its last size.
  Tensor view(const Shape& shape) const;

  /// Views of a part, which no tape follows. `slice` is the differentiable op.
  Tensor row_range(Index first, Index count) const;
  Tensor column_range(Index first, Index count) const;

  /// Views for kernels. `matrices` takes the last two dimensions as the matrix.
  template <Element T = float>
  Span<T> span() const {
    return *this ? Span<T>{static_cast<T*>(flat_data(kDTypeOf<T>)), count()} : Span<T>{};
  }
  Matrix<float> matrix() const;
  Matrices<float> matrices() const;

  /// Copies from and to the host. Reading waits for the device.
  void upload(std::span<const float> values) const { write(values.data(), values.size(), DType::kFloat); }
  void upload(std::span<const Index> values) const { write(values.data(), values.size(), DType::kIndex); }
  template <Element T = float>
  std::vector<T> to_vector() const {
    std::vector<T> values(count());
    read(values.data(), kDTypeOf<T>);
    return values;
  }
  float item() const;

  /// This tensor if it is absent or on `stream` already, and otherwise a copy there, which no tape follows.
  Tensor to(Stream stream) const;

  void set_zero() const;

  TapeSlot slot;

 private:
  Index element_bytes() const { return dtype_ == DType::kFloat ? sizeof(float) : sizeof(Index); }
  void* data(DType expected) const;
  void* flat_data(DType expected) const;
  Tensor part(Index offset, const Shape& shape) const;
  void write(const void* values, std::size_t size, DType dtype) const;
  void read(void* values, DType dtype) const;

  Stream stream_;
  Buffer buffer_;
  std::byte* data_ = nullptr;
  Shape shape_;
  Index stride_ = 0;
  DType dtype_ = DType::kFloat;
};

/// The stream that all of an op's tensors live on. Absent ones are passed over.
Stream stream_of(const Tensor& first, const auto&... others) {
  for (const Tensor* other : {&first, static_cast<const Tensor*>(&others)...}) {
    require(!*other || other->stream() == first.stream(), "an op cannot mix ", first.shape(), " on ",
            first.stream().device(), " with ", other->shape(), " on ", other->stream().device());
  }
  return first.stream();
}

}  // namespace weir
