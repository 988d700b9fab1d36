#pragma once

#include <vector>

#include "engine/memory.h"
#include "kernels/bf16.h"
#include "kernels/kernel.h"

namespace weir::kernels {

/// One side of a product, read as it is or transposed.
struct Operand {
  Matrices<const float> values;
  bool transposed = false;

  Index rows() const { return transposed ? values.columns() : values.rows(); }
  Index columns() const { return transposed ? values.rows() : values.columns(); }
  Operand t() const { return {values, !transposed}; }
};

inline std::string to_text(const Operand& operand) {
  return join(operand.values, operand.transposed ? " transposed" : "");
}

/// A weight, or several parts of one, in the layout that CPU products read, kept from call to call. Its owner
/// resets it when the weight changes, and the first product after that fills it.
struct PackedWeight {
  struct Source {
    const float* data;
    Index count;
    Index rows;
    Index panel_columns;
    bool transposed;
    Precision precision;
    bool operator==(const Source&) const = default;
  };
  struct Part {
    Source source;
    Scratch<float> words;
  };

  std::vector<Part> parts;

  /// For a weight that has one part and never changes. Its memory may then go: a product gives null as its
  /// data.
  void forget_sources() {
    for (Part& part : parts) part.source.data = nullptr;
  }
};

/// What a product does to its finished output.
enum class Activation { kIdentity, kRelu };

/// out[i] = a[i] b[i] + bias, or out[i] += that; and then its activation.
struct Matmul {
  Operand a;               ///< [count, m, k]
  Operand b;               ///< [count, k, n]
  Matrices<float> out;     ///< [count, m, n]
  Span<const float> bias;  ///< [n], optional
  Write write = Write::kAssign;
  Precision precision = Precision::kFp32;
  PackedWeight* packed_b = nullptr;  ///< optional
  Activation activation = Activation::kIdentity;
  Matrices<const Bf16> rounded_a;  ///< optional: `a.values`, if a GPU has rounded them already

  void check() const {
    require(a.columns() == b.rows() && a.values.count == b.values.count, "cannot multiply ", a, " by ", b);
    require(out.count == a.values.count && out.rows() == a.rows() && out.columns() == b.columns(),
            "the product of ", a, " and ", b, " does not fit ", out);
    require(!bias || bias.size == out.columns(), "the bias ", bias, " does not fit ", out);
    require(!rounded_a || same_shape(rounded_a, a.values), rounded_a, " is not a copy of ", a.values);
  }
};

/// Two products, of which neither reads the other's output. Those are apart, or else the same memory.
struct MatmulPair {
  Matmul first;
  Matmul second;

  void check() const {
    first.check();
    second.check();
  }
};

}  // namespace weir::kernels
