// The three products of the LSTM's input weight. Packing both operands is part of the time, as in training.

#include "autograd/ops/matmul.h"

#include "bench/problem.h"

namespace weir::bench {
namespace {

/// A transposed operand has a name that ends in _t.
Problem product(const Work& work, bool transpose_a, bool transpose_b) {
  const auto [m, k, n] = work.unpack<3>();
  const std::string a = transpose_a ? "a_t" : "a";
  const std::string b = transpose_b ? "b_t" : "b";
  return {
      .inputs = {{a, random_tensor(a, transpose_a ? Shape{k, m} : Shape{m, k})},
                 {b, random_tensor(b, transpose_b ? Shape{n, k} : Shape{k, n})}},
      .cost = {2 * m * k * n, 4 * (m * k + k * n + m * n)},
      .place =
          [=](const Module&, Placement placement) {
            return [=](const Tensors& in) {
              return std::vector{matmul(in.at(a), in.at(b), {transpose_a, transpose_b, placement.precision})};
            };
          },
      .plain =
          [=, depth = k, columns = n](const Arrays& in, Index row) {
            const test::Array& left = in.at(a);
            const test::Array& right = in.at(b);
            const auto element = [&](Index column) {
              return test::sum_over(depth, [&](Index i) {
                return (transpose_a ? left(i, row) : left(row, i)) *
                       (transpose_b ? right(column, i) : right(i, column));
              });
            };
            return std::vector(1, test::tabulate({columns}, element).values);
          },
      .parts = m};
}

Kind product_kind(std::string_view role, std::vector<Sizes> usual, bool transpose_a, bool transpose_b) {
  return {.prefix = join("matmul/", role, "/"),
          .sizes = "MxKxN",
          .usual = std::move(usual),
          .tiny = {9, 33, 20},
          .problem = [=](const Work& work) { return product(work, transpose_a, transpose_b); }};
}

}  // namespace

std::vector<Kind> matmul_kinds() {
  return {product_kind("forward", {{512, 512, 2048}, {8192, 512, 2048}}, false, true),
          product_kind("input_gradient", {{512, 2048, 512}, {8192, 2048, 512}}, false, false),
          product_kind("weight_gradient", {{2048, 512, 512}, {2048, 8192, 512}}, true, false)};
}

}  // namespace weir::bench
