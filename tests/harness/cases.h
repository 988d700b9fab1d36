#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/tensor.h"
#include "tests/harness/array.h"

namespace weir::test {

using Tensors = std::vector<Tensor>;
using Arrays = std::vector<Array>;

/// An input of random values.
struct Input {
  Shape shape;
  float low = -1;
  float high = 1;
  bool contiguous = false;  ///< whether the op demands that
};

/// One more way through a case on the GPU.
struct Route {
  std::string rung;  ///< of `kernels/ladder.h`; without one, the shipped code
  std::string card;  ///< "t4", "rtx4090", "a100" or "h100"; a route with a card is for the emulator alone
  std::vector<std::string> paths;  ///< if given, all that `PathLog` must note, in any order
};

/// An op at one size, beside its float64 reference.
///
/// On each device and CPU instruction set, its outputs must match the reference, and its gradients must match
/// the reference's finite differences. It runs twice: on plain inputs whose gradients already hold something,
/// and on strided views of wider tensors.
struct Case {
  std::string name;
  std::vector<Input> inputs;
  std::function<Tensors(const Tensors&)> op;
  std::function<Arrays(const Arrays&)> reference;
  Precision precision = Precision::kFp32;  ///< sets the tolerance

  /// A large case checks each gradient along one random direction only, without single elements too. It is
  /// left to the best instruction set, and to builds without sanitizers.
  bool large = false;

  bool forward_only = false;  ///< for an op that has no gradient
  std::vector<Route> routes;  ///< taken by the `cuda` test, after the shipped code on the card at hand
};

/// Registers the tests `Cases.NAME/cpu` and `Cases.NAME/cuda`.
void add_case(const Case& test);

/// At namespace scope, `const Cases kCases([] { add_case(...); });` adds cases before the tests start.
struct Cases {
  explicit Cases(void (*add)()) { add(); }
};

Tensor to_tensor(Stream stream, const Array& array);

/// `count` seeded integers in [low, high).
std::vector<Index> random_indices(Index count, Index low, Index high, Index seed = 0);

/// A name from sizes: "sum_3x0x5".
std::string named(std::string_view op, const Shape& sizes);

}  // namespace weir::test
