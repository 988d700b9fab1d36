#include "engine/tensor.h"

#include "engine/backend.h"

namespace weir {

Tensor Tensor::empty(Stream stream, const Shape& shape, DType dtype) {
  double elements = 1;  // an `Index` could overflow, and ask for too little memory
  for (const Index size : shape.sizes()) elements *= static_cast<double>(size);
  require(elements < 0x1p59, "a tensor of ", shape, " is too large");

  Tensor tensor;
  tensor.stream_ = stream;
  tensor.shape_ = shape;
  tensor.stride_ = tensor.columns();
  tensor.dtype_ = dtype;
  tensor.buffer_ = Buffer(stream, shape.count() * tensor.element_bytes());
  tensor.data_ = static_cast<std::byte*>(tensor.buffer_.data());
  return tensor;
}

Tensor Tensor::zeros(Stream stream, const Shape& shape, DType dtype) {
  Tensor tensor = empty(stream, shape, dtype);
  tensor.set_zero();
  return tensor;
}

Tensor Tensor::from(Stream stream, const Shape& shape, std::span<const float> values) {
  Tensor tensor = empty(stream, shape);
  tensor.upload(values);
  return tensor;
}

Tensor Tensor::from(Stream stream, std::span<const Index> indices) {
  Tensor tensor = empty(stream, {std::ssize(indices)}, DType::kIndex);
  tensor.upload(indices);
  return tensor;
}

Tensor Tensor::view(const Shape& shape) const {
  require(shape.count() == count(), "cannot view ", shape_, " as ", shape);
  Tensor viewed = *this;
  viewed.shape_ = shape;
  if (is_contiguous()) viewed.stride_ = viewed.columns();
  require(is_contiguous() || viewed.columns() == columns(), "cannot view the strided ", shape_, " as ",
          shape);
  return viewed;
}

Tensor Tensor::part(Index offset, const Shape& shape) const {
  Tensor viewed = *this;
  viewed.data_ += offset * element_bytes();
  viewed.shape_ = shape;
  viewed.slot = {};
  return viewed;
}

Tensor Tensor::row_range(Index first, Index count) const {
  require(first >= 0 && first + count <= rows(), shape_, " has no rows ", first, " to ", first + count);
  return part(first * stride_, {count, columns()});
}

Tensor Tensor::column_range(Index first, Index count) const {
  require(first >= 0 && first + count <= columns(), shape_, " has no columns ", first, " to ", first + count);
  return part(first, shape_.with(-1, count));
}

void* Tensor::data(DType expected) const {
  require(dtype_ == expected, "expected a tensor of ", expected == DType::kFloat ? "floats" : "indices",
          ", but the ", shape_, " one holds the other kind");
  return data_;
}

void* Tensor::flat_data(DType expected) const {
  require(is_contiguous(), "expected a contiguous tensor, but the ", shape_, " one is strided");
  return data(expected);
}

Matrix<float> Tensor::matrix() const {
  if (!*this) return {};
  return {static_cast<float*>(data(DType::kFloat)), rows(), columns(), stride_};
}

Matrices<float> Tensor::matrices() const {
  if (!*this) return {};
  return {matrix().row_range(0, size(-2)), shape_.count_before(-2), size(-2) * stride_};
}

void Tensor::write(const void* values, std::size_t size, DType dtype) const {
  require(static_cast<Index>(size) == count(), "cannot fill ", shape_, " with ", size, " values");
  if (size > 0)
    stream_.backend().copy(flat_data(dtype), values, size * element_bytes(), Backend::Direction::kToDevice);
}

void Tensor::read(void* values, DType dtype) const {
  if (count() == 0) return;
  const Index pieces = is_contiguous() ? 1 : rows();
  const Index bytes = count() / pieces * element_bytes();
  for (Index i = 0; i < pieces; ++i) {
    stream_.backend().copy(static_cast<std::byte*>(values) + i * bytes,
                           static_cast<std::byte*>(data(dtype)) + i * stride_ * element_bytes(), bytes,
                           Backend::Direction::kToHost);
  }
}

float Tensor::item() const {
  require(count() == 1, "expected one number, not ", shape_);
  return to_vector().front();
}

Tensor Tensor::to(Stream stream) const {
  if (!*this || stream == stream_) return *this;
  return dtype_ == DType::kFloat ? from(stream, shape_, to_vector())
                                 : from(stream, to_vector<Index>()).view(shape_);
}

void Tensor::set_zero() const {
  if (count() > 0) stream_.backend().set_bytes(flat_data(dtype_), 0, count() * element_bytes());
}

}  // namespace weir
