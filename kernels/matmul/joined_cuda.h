#pragma once

#include <span>

#include "kernels/matmul/matmul.h"
#include "kernels/simt/simt.h"

namespace weir::kernels::gpu::matmul {

/// Matrices side by side, which a kernel reads or writes as one.
template <class T>
struct Joined {
  static constexpr int kMostParts = 5;

  /// One column of one matrix.
  struct Column {
    T* top;
    Index stride;
    Write write;
  };

  // Of each part. One without data is read as ones, and is not written.
  T* data[kMostParts] = {};
  Index strides[kMostParts] = {};
  Index steps[kMostParts] = {};
  Index first_columns[kMostParts] = {};
  Write writes[kMostParts] = {};

  int size = 0;
  Index count = 1;
  Index rows = 0;
  Index columns = 0;

  Joined() = default;
  Joined(Matrices<T> whole, Write write = Write::kAssign) { append(whole, write); }
  Joined(std::span<const Matrix<T>> all) {
    for (const Matrix<T>& part : all) append({part});
  }

  void append(Matrices<T> part, Write write = Write::kAssign) {
    data[size] = part.first.data;
    strides[size] = part.first.stride;
    steps[size] = part.step;
    first_columns[size] = columns;
    writes[size++] = write;
    count = part.count;
    rows = part.rows();
    columns += part.columns();
  }

  WEIR_INLINE int part_of(Index column) const {
    int number = 0;
#pragma unroll
    for (int i = 1; i < kMostParts; ++i) number += i < size && column >= first_columns[i];
    return number;
  }

  WEIR_INLINE Column column(Index item, Index number) const {
    const int i = part_of(number);
    return {data[i] == nullptr ? nullptr : data[i] + item * steps[i] + (number - first_columns[i]),
            strides[i], writes[i]};
  }
};

/// An operand as it is stored.
struct Source {
  Joined<const float> values;
  Matrix<const float> gate;  ///< optional: ReLU's output. Where it is not positive, a value counts as zero.
};

}  // namespace weir::kernels::gpu::matmul
