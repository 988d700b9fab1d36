#pragma once

#include <concepts>
#include <string>

#include "engine/base.h"
#include "engine/error.h"

// Typed views of memory on either device. They own nothing, and pass to a CUDA kernel by value.
// A default view is absent, which is how a kernel's optional argument is left out.

namespace weir {

template <class T>
struct Span {
  T* data = nullptr;
  Index size = 0;

  WEIR_ANYWHERE T& operator[](Index i) const { return data[i]; }
  WEIR_ANYWHERE explicit operator bool() const { return data != nullptr; }
  template <std::same_as<const T> ReadOnly>
  WEIR_ANYWHERE operator Span<ReadOnly>() const {
    return {data, size};
  }
};

/// Rows are contiguous, and start `stride` elements apart.
template <class T>
struct Matrix {
  T* data = nullptr;
  Index rows = 0;
  Index columns = 0;
  Index stride = columns;

  WEIR_ANYWHERE T* row(Index r) const { return data + r * stride; }
  WEIR_ANYWHERE T& operator()(Index r, Index c) const { return data[r * stride + c]; }
  WEIR_ANYWHERE Index size() const { return rows * columns; }
  WEIR_ANYWHERE Matrix row_range(Index first, Index count) const {
    return {row(first), count, columns, stride};
  }
  WEIR_ANYWHERE Matrix column_range(Index first, Index count) const {
    return {data + first, rows, count, stride};
  }
  WEIR_ANYWHERE explicit operator bool() const { return data != nullptr; }
  template <std::same_as<const T> ReadOnly>
  WEIR_ANYWHERE operator Matrix<ReadOnly>() const {
    return {data, rows, columns, stride};
  }
};

/// `count` matrices of one shape, which start `step` elements apart. They may interleave, as heads do.
template <class T>
struct Matrices {
  Matrix<T> first;
  Index count = 1;
  Index step = 0;

  WEIR_ANYWHERE Matrix<T> operator[](Index i) const {
    return {first.data + i * step, first.rows, first.columns, first.stride};
  }
  WEIR_ANYWHERE Index rows() const { return first.rows; }
  WEIR_ANYWHERE Index columns() const { return first.columns; }
  WEIR_ANYWHERE explicit operator bool() const { return first.data != nullptr; }
  template <std::same_as<const T> ReadOnly>
  WEIR_ANYWHERE operator Matrices<ReadOnly>() const {
    return {first, count, step};
  }
};

template <class T>
std::string to_text(const Span<T>& view) {
  return join("[", view.size, "]");
}
template <class T>
std::string to_text(const Matrix<T>& view) {
  return join("[", view.rows, ", ", view.columns, "]");
}
template <class T>
std::string to_text(const Matrices<T>& view) {
  return join("[", view.count, ", ", view.rows(), ", ", view.columns(), "]");
}

}  // namespace weir
