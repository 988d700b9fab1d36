// The cases of the fused ops on flows and sequences.

#include "autograd/ops.h"
#include "tests/harness/cases.h"
#include "tests/ops/reference.h"

namespace weir::test {
namespace {

/// The first item is full, the second is empty, and the rest are random.
std::vector<Index> ragged(Index items, Index steps) {
  std::vector<Index> lengths = random_indices(items, 1, steps + 2);
  for (Index& length : lengths) length = std::min(length, steps);
  if (items > 0) lengths[0] = steps;
  if (items > 1) lengths[1] = 0;
  return lengths;
}

void add_stem(Index rows, Index width) {
  const std::vector<Index> offsets{0, 5, 6, 39, 42, 107};
  constexpr Index kNumbers = 3;
  std::vector<float> positions(rows * 5);
  for (Index i = 0; i < std::ssize(positions); ++i) {
    const Index columns = offsets[i % 5 + 1] - offsets[i % 5];
    // Numbers fall on quarters, so some hit a knot, and some lie beyond either end.
    positions[i] = i % 5 < kNumbers ? static_cast<float>(RandomKey(1).below(4 * columns + 5, i) - 2) / 4
                                    : static_cast<float>(RandomKey(2).below(columns, i));
  }
  add_case({named("stem", {rows, width}),
            {{.shape = {107, width}, .contiguous = true}, {{width}}},
            [=](const Tensors& in) {
              const Stream stream = in[0].stream();
              return Tensors{stem(Tensor::from(stream, {rows, 5}, positions), {stream, offsets, kNumbers},
                                  in[0], in[1])};
            },
            [=](const Arrays& in) {
              return Arrays{tabulate({rows, width}, [&](Index i) {
                return in[1][i % width] + sum_over(5, [&](Index f) {
                         return sum_over(offsets[f + 1] - offsets[f], [&](Index j) {
                           const double position = std::clamp<double>(positions[i / width * 5 + f], 0,
                                                                      offsets[f + 1] - offsets[f]);
                           const auto peak = static_cast<double>(f < kNumbers ? j + 1 : j);
                           return std::max(0.0, 1 - std::abs(position - peak)) *
                                  in[0](offsets[f] + j, i % width);
                         });
                       });
              })};
            }});
}

/// With `shared`, the keys are the values too.
void add_attention(Index items, Index queries, Index steps, bool shared) {
  const std::vector<Index> lengths = ragged(items, steps);
  const Index width = shared ? 37 : 18;
  std::vector<Input> inputs{{{items, queries, 37}}, {{items, steps, 37}}};
  if (!shared) inputs.push_back({{items, steps, width}});
  add_case({named(shared ? "attention_on_keys" : "attention", {items, queries, steps}), inputs,
            [=](const Tensors& in) {
              return Tensors{attention(in[0], in[1], in.back(), 0.5F, Tensor::from(in[0].stream(), lengths))};
            },
            [=](const Arrays& in) {
              Array out({items, queries, width});
              for (Index row = 0; row < out.rows(); ++row) {
                const Index item = row / queries;
                const std::vector<double> weights = reference::softmax(lengths[item], [&](Index t) {
                  return 0.5 * sum_over(37, [&](Index c) { return in[0](row, c) * in[1](item, t, c); });
                });
                for (Index c = 0; c < width; ++c)
                  out(row, c) =
                      sum_over(lengths[item], [&](Index t) { return weights[t] * in.back()(item, t, c); });
              }
              return Arrays{out};
            }});
}

void add_focal_loss(Index rows, Index classes, float gamma) {
  const std::vector<Index> labels = random_indices(rows, kNone, classes);
  std::vector<float> weights(classes);
  for (Index c = 0; c < classes; ++c) weights[c] = 0.5F + RandomKey(3).uniform(c);
  add_case({named("focal_loss", {rows, classes, static_cast<Index>(10 * gamma)}),
            {{{rows, classes}, -4, 4}},
            [=](const Tensors& in) {
              const Stream stream = in[0].stream();
              return Tensors{focal_loss(in[0], Tensor::from(stream, labels), gamma,
                                        Tensor::from(stream, {classes}, weights))};
            },
            [=](const Arrays& in) {
              const double total = sum_over(rows, [&](Index row) {
                if (labels[row] == kNone) return 0.0;
                const double p =
                    reference::softmax(classes, [&](Index c) { return in[0](row, c); })[labels[row]];
                return -weights[labels[row]] * std::pow(1 - p, gamma) * std::log(p);
              });
              const double labelled = sum_over(rows, [&](Index row) { return labels[row] != kNone; });
              return Arrays{tabulate({}, [&](Index) { return total / std::max(labelled, 1.0); })};
            }});
}

Array reference_bilstm(const Arrays& in, const std::vector<Index>& lengths) {
  const Array& x = in[0];
  const Index size = in[2].shape[1];
  Array out(x.shape.with(-1, 2 * size));
  for (Index run = 0; run < 2 * x.shape[0]; ++run) {
    const Index item = run / 2;
    const Index direction = run % 2;
    std::vector<double> hidden(size);
    std::vector<double> cell(size);
    for (Index step = 0; step < lengths[item]; ++step) {
      const Index t = direction == 0 ? step : lengths[item] - 1 - step;
      for (Index unit = 0; unit < size; ++unit) {
        const auto gate = [&](Index number) {
          const Index row = (4 * direction + number) * size + unit;
          return in[3][row] + sum_over(x.shape[2], [&](Index j) { return in[1](row, j) * x(item, t, j); }) +
                 sum_over(size, [&](Index j) { return in[2](row, j) * hidden[j]; });
        };
        cell[unit] =
            reference::sigmoid(gate(1)) * cell[unit] + reference::sigmoid(gate(0)) * std::tanh(gate(2));
        out(item, t, direction * size + unit) = reference::sigmoid(gate(3)) * std::tanh(cell[unit]);
      }
      std::copy_n(&out(item, t, direction * size), size, hidden.begin());
    }
  }
  return out;
}

void add_bilstm(Index items, Index steps, Index hidden, Precision precision = Precision::kFp32,
                const std::vector<Route>& routes = {}) {
  const std::vector<Index> lengths = ragged(items, steps);
  const float bound = 1 / std::sqrt(static_cast<float>(hidden));
  add_case({.name = join(named("bilstm", {items, steps, hidden}), "_", precision),
            .inputs = {{{items, steps, 3}},
                       {{8 * hidden, 3}},
                       {{8 * hidden, hidden}, -bound, bound},
                       {{8 * hidden}}},
            .op =
                [=](const Tensors& in) {
                  return Tensors{bilstm(in[0], {{in[1], precision}, {in[2], precision}, in[3]},
                                        Tensor::from(in[0].stream(), lengths))};
                },
            .reference = [=](const Arrays& in) { return Arrays{reference_bilstm(in, lengths)}; },
            .precision = precision,
            .large = items * hidden > 1000,
            .routes = routes});
}

const Cases kCases([] {
  add_stem(9, 37);
  add_stem(530, 2);
  add_stem(0, 3);
  add_attention(4, 3, 35, false);
  add_attention(3, 2, 5, true);
  add_attention(2, 1, 0, false);
  add_attention(0, 1, 4, false);
  for (const float gamma : {0.0F, 0.5F, 2.0F}) add_focal_loss(41, 5, gamma);
  add_focal_loss(7, 35, 2);
  add_focal_loss(0, 3, 2);
  add_bilstm(7, 5, 33);
  add_bilstm(7, 5, 33, Precision::kBf16,
             {{.rung = "lstm/product_then_gates", .paths = {"lstm/product_then_gates"}},
              {.rung = "matmul/library"}});
  add_bilstm(5, 3, 256, Precision::kFp32,
             {{.card = "t4", .paths = {"lstm/product_then_gates"}},
              {.card = "h100", .paths = {"lstm/product_then_gates"}}});
  add_bilstm(9, 3, 256, Precision::kBf16,
             {{.rung = "lstm/product_then_gates", .paths = {"lstm/product_then_gates"}},
              {.rung = "lstm/gates_in_epilogue", .card = "h100", .paths = {"lstm/gates_in_epilogue"}},
              {.card = "rtx4090", .paths = {"lstm/gates_in_epilogue"}},
              {.card = "h100", .paths = {"lstm/persistent"}}});
  add_bilstm(1, 4, 1);
  add_bilstm(257, 3, 2);
  add_bilstm(70000, 2, 1);
  add_bilstm(1, 2, 1024);
  add_bilstm(0, 3, 4);
  add_bilstm(2, 0, 4);
});

}  // namespace
}  // namespace weir::test
