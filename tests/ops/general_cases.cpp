// The cases of the general ops.

#include "autograd/ops.h"
#include "tests/harness/cases.h"
#include "tests/ops/reference.h"

namespace weir::test {
namespace {

void add_unary(std::string_view name, Tensor (*op)(const Tensor&), double (*function)(double),
               float low = -3) {
  for (const Shape& shape : {Shape{3, 37}, Shape{0, 5}}) {
    add_case({named(name, shape),
              {{shape, low, 3}},
              [=](const Tensors& in) { return Tensors{op(in[0])}; },
              [=](const Arrays& in) {
                return Arrays{tabulate(shape, [&](Index i) { return function(in[0][i]); })};
              }});
  }
}

/// The element of x that stands at element i of the broadcast shape.
double stretched(const Array& x, const Shape& shape, Index i) {
  Index own = 0;
  for (int dim = -x.shape.rank(); dim < 0; ++dim)
    own = own * x.shape[dim] + i / shape.count_after(dim) % shape[dim] % x.shape[dim];
  return x[own];
}

template <class Function>
void add_binary(std::string_view name, Function function) {
  const std::pair<Shape, Shape> pairs[] = {{{5, 19}, {5, 19}},
                                           {{2, 3, 4, 17}, {3, 1, 17}},
                                           {{3, 1, 5}, {3, 7, 1}},
                                           {{}, {2, 4100}},
                                           {{0, 3}, {1, 3}}};
  for (const auto& [a, b] : pairs) {
    const Shape shape = broadcast(a, b);
    add_case({named(name, shape),
              {{a}, {b, 0.5F, 2}},
              [=](const Tensors& in) { return Tensors{function(in[0], in[1])}; },
              [=](const Arrays& in) {
                return Arrays{tabulate(shape, [&](Index i) {
                  return function(stretched(in[0], shape, i), stretched(in[1], shape, i));
                })};
              }});
  }
}

void add_elementwise() {
  add_unary("relu", relu, [](double x) { return std::max(x, 0.0); });
  add_unary("elu", elu, [](double x) { return x > 0 ? x : std::expm1(x); });
  add_unary("sigmoid", sigmoid, reference::sigmoid);
  add_unary("tanh", tanh, [](double x) { return std::tanh(x); });
  add_unary("exp", exp, [](double x) { return std::exp(x); });
  add_unary("log", log, [](double x) { return std::log(x); }, 0.1F);
  add_unary("sqrt", sqrt, [](double x) { return std::sqrt(x); }, 0.1F);
  add_unary("rsqrt", rsqrt, [](double x) { return 1 / std::sqrt(x); }, 0.1F);
  add_unary(
      "affine", [](const Tensor& x) { return -1.5F * x + 2.0F; }, [](double x) { return -1.5 * x + 2; });
  add_unary(
      "clamp_min", [](const Tensor& x) { return clamp_min(x, 0.5F); },
      [](double x) { return std::max(x, 0.5); });
  add_unary("used_twice", [](const Tensor& x) { return x * x + x; }, [](double x) { return x * x + x; });
  add_binary("add", std::plus());
  add_binary("subtract", std::minus());
  add_binary("multiply", std::multiplies());
  add_binary("divide", std::divides());

  const Shape wide{2, 3, 21};
  add_case({"expand",
            {{{3, 1}}},
            [=](const Tensors& in) { return Tensors{expand(in[0], wide)}; },
            [=](const Arrays& in) {
              return Arrays{tabulate(wide, [&](Index i) { return stretched(in[0], wide, i); })};
            }});

  for (const Shape& shape : {Shape{7, 45}, Shape{0, 4}}) {
    add_case({named("dropout", shape),
              {{shape}},
              [](const Tensors& in) {
                return Tensors{
                    dropout(in[0], 0.25F, RandomKey(5), Tensor::from(in[0].stream(), std::vector<Index>{9}))};
              },
              [=](const Arrays& in) {
                return Arrays{tabulate(shape, [&](Index i) {
                  return RandomKey(5).fork(9).uniform(i) < 0.25 ? 0 : in[0][i] / 0.75;
                })};
              }});
  }
}

void add_reduction(std::string_view name, Tensor (*op)(const Tensor&, int), reference::Way way) {
  const std::pair<Shape, int> sizes[] = {{{3, 5, 19}, 0}, {{3, 70, 19}, 1}, {{3, 5, 37}, 2},
                                         {{2, 2100}, 1},  {{4200, 2}, 0},   {{2, 0, 3}, 1},
                                         {{0, 4}, 1},     {{2, 600, 35}, 1}};
  for (const auto& [shape, dim] : sizes) {
    add_case({join(named(name, shape), "_dim", dim),
              {{shape}},
              [op, dim](const Tensors& in) { return Tensors{op(in[0], dim)}; },
              [way, dim](const Arrays& in) {
                const Index size = in[0].shape[dim];
                const Index inner = in[0].shape.count_after(dim);
                return Arrays{tabulate(in[0].shape.without(dim), [&](Index i) {
                  return reference::reduce(
                      way, size, [&](Index j) { return in[0][(i / inner * size + j) * inner + i % inner]; });
                })};
              }});
  }
}

/// Element i of a range along `dim` of x.
double in_range(const Array& x, int dim, Index first, Index count, Index i) {
  const Index inner = x.shape.count_after(dim);
  return x[(i / (count * inner) * x.shape[dim] + first) * inner + i % (count * inner)];
}

void add_slices() {
  for (const int dim : {0, 1, 2}) {
    for (const Index count : {0, 2}) {
      const Shape shape{4, 5, 19};
      add_case({join("slice_dim", dim, "_of", count),
                {{shape}},
                [=](const Tensors& in) { return Tensors{slice(in[0], dim, 1, count)}; },
                [=](const Arrays& in) {
                  return Arrays{tabulate(shape.with(dim, count),
                                         [&](Index i) { return in_range(in[0], dim, 1, count, i); })};
                }});
    }
    const Shape first{2, 3, 18};
    const Shape whole = first.with(dim, first[dim] + 5);
    add_case({join("concat_dim", dim),
              {{first}, {first.with(dim, 0)}, {first.with(dim, 5)}},
              [=](const Tensors& in) { return Tensors{concat(in, dim)}; },
              [=](const Arrays& in) {
                Array out(whole);
                auto to = out.values.begin();
                for (Index outer = 0; outer < whole.count_before(dim); ++outer) {
                  for (const Array& part : in) {
                    const Index size = part.shape[dim] * whole.count_after(dim);
                    to = std::copy_n(part.values.begin() + outer * size, size, to);
                  }
                }
                return Arrays{out};
              }});
  }
}

void add_softmax(const Shape& shape, const std::vector<Index>& row_counts) {
  add_case({named(row_counts.empty() ? "softmax" : "padded_softmax", shape),
            {{shape, -4, 4}},
            [=](const Tensors& in) {
              return Tensors{
                  softmax(in[0], row_counts.empty() ? Tensor() : Tensor::from(in[0].stream(), row_counts))};
            },
            [=](const Arrays& in) {
              Array out(shape);
              for (Index row = 0; row < out.rows(); ++row) {
                if (!row_counts.empty() && row % shape[1] >= row_counts[row / shape[1]]) continue;
                std::ranges::copy(reference::softmax(shape[-1], [&](Index c) { return in[0](row, c); }),
                                  out.values.begin() + row * shape[-1]);
              }
              return Arrays{out};
            }});
}

void add_layer_norm(const Shape& shape) {
  const Index width = shape[-1];
  add_case({named("layer_norm", shape),
            {{shape, 1, 5}, {{width}}, {{width}}},
            [](const Tensors& in) { return Tensors{layer_norm(in[0], in[1], in[2])}; },
            [](const Arrays& in) { return Arrays{reference::layer_norm(in[0], in[1], in[2], 1e-5)}; }});
}

const Cases kCases([] {
  add_elementwise();
  add_reduction("sum", sum, reference::Way::kSum);
  add_reduction("mean", mean, reference::Way::kMean);
  add_reduction("amax", amax, reference::Way::kMax);
  add_slices();
  for (const Shape& shape : {Shape{9, 71}, Shape{5}, Shape{3, 1}, Shape{0, 4}}) add_softmax(shape, {});
  add_softmax({3, 4, 5}, {4, 0, 1});
  for (const Shape& shape : {Shape{2, 35, 37}, Shape{3, 1}, Shape{0, 4}}) add_layer_norm(shape);
});

}  // namespace
}  // namespace weir::test
