// The cases of the text encoder's fused ops, which have no gradient.

#include <numeric>

#include "autograd/ops/bert.h"
#include "autograd/tape.h"
#include "engine/backend.h"
#include "tests/harness/cases.h"
#include "tests/harness/devices.h"
#include "tests/ops/bert_reference.h"

namespace weir::test {
namespace {

/// The mean of one row is that row.
Tensor widened(const Bf16Tensor& x) {
  std::vector<Index> offsets(x.matrix().rows + 1);
  std::iota(offsets.begin(), offsets.end(), 0);
  return sequence_means(x, Sequences::from_offsets(x.stream(), offsets));
}

/// `op` takes the inputs, and a function that makes activations of one. A GPU keeps those in bf16 if the case
/// is.
template <class Op>
void add_frozen(Case test, const Op& op) {
  test.name += join("_", test.precision);
  test.forward_only = true;
  test.op = [op, precision = test.precision](const Tensors& in) {
    const Stream stream = in[0].stream();
    if (stream.is_cpu() || precision == Precision::kFp32 || !stream.backend().has_bf16())
      return Tensors{op(in, [](const Tensor& x) { return x; })};
    return Tensors{widened(op(in, [](const Tensor& x) { return Bf16Tensor(x); }))};
  };
  add_case(test);
}

void add_bias_gelu(Index rows, Index width, float bound, Precision precision) {
  add_frozen({.name = named("bias_gelu", {rows, width, static_cast<Index>(bound)}),
              .inputs = {{{rows, width}, -bound, bound}, {{width}}},
              .reference =
                  [=](const Arrays& in) {
                    return Arrays{tabulate(
                        in[0].shape, [&](Index i) { return reference::gelu(in[0][i] + in[1][i % width]); })};
                  },
              .precision = precision},
             [](const Tensors& in, auto values) { return bias_gelu(values(in[0]), in[1]); });
}

/// With `picked`, both terms come from tables of five rows.
void add_add_layer_norm(Index rows, Index width, bool picked, Precision precision) {
  const std::vector<Index> picks[] = {random_indices(rows, 0, 5, 1), random_indices(rows, 0, 5, 2)};
  const Shape table{picked ? 5 : rows, width};
  add_frozen({.name = named(picked ? "add_layer_norm_picked" : "add_layer_norm", {rows, width}),
              .inputs = {{table, 3, 5}, {table}, {{width}}, {{width}}, {{width}}},
              .reference =
                  [=](const Arrays& in) {
                    const Array sum = tabulate({rows, width}, [&](Index i) {
                      const auto term = [&](int n) {
                        return in[n](picked ? picks[n][i / width] : i / width, i % width);
                      };
                      return term(0) + term(1) + in[2][i % width];
                    });
                    return Arrays{reference::layer_norm(sum, in[3], in[4], 0.01)};
                  },
              .precision = precision},
             [=](const Tensors& in, auto values) {
               const auto rows_of = [&](int n) {
                 return picked ? Tensor::from(in[0].stream(), picks[n]) : Tensor();
               };
               return add_layer_norm(values(in[0]), in[2], values(in[1]), {in[3], in[4], 0.01F},
                                     {rows_of(0), rows_of(1)});
             });
}

void add_packed_attention(const std::vector<Index>& lengths, Index heads, Index head_width,
                          Precision precision = Precision::kFp32, float bound = 2) {
  std::vector<Index> offsets{0};
  for (const Index length : lengths) offsets.push_back(offsets.back() + length);
  std::vector<Route> routes{{.rung = "bert/stored_scores", .paths = {"bert/stored_scores"}}};
  if (precision == Precision::kBf16 && (head_width == 32 || head_width == 64)) {
    routes.insert(routes.end(), {{.rung = "bert/online_softmax", .paths = {"bert/online_softmax"}},
                                 {.card = "t4", .paths = {"bert/online_softmax"}},
                                 {.card = "rtx4090", .paths = {"bert/tensor_cores"}},
                                 {.card = "h100", .paths = {"bert/tensor_cores"}}});
  }
  add_frozen(
      {.name = named("packed_attention", {offsets.back(), heads, head_width}),
       .inputs = {{{offsets.back(), 3 * heads * head_width}, -bound, bound}},
       .reference =
           [=](const Arrays& in) { return Arrays{reference::packed_attention(in[0], offsets, heads)}; },
       .precision = precision,
       .routes = routes},
      [=](const Tensors& in, auto values) {
        return packed_attention(values(in[0]), Sequences::from_offsets(in[0].stream(), offsets), heads,
                                precision);
      });
}

const Cases kCases([] {
  for (const Precision precision : {Precision::kFp32, Precision::kBf16}) {
    add_bias_gelu(9, 301, 4, precision);
    add_bias_gelu(3, 37, 1000, precision);
    add_bias_gelu(0, 3, 1, precision);
    for (const bool picked : {false, true}) {
      add_add_layer_norm(11, 101, picked, precision);
      add_add_layer_norm(2, 1, picked, precision);
      add_add_layer_norm(0, 3, picked, precision);
    }
    add_add_layer_norm(2, 768, false, precision);
    add_add_layer_norm(2, 1300, false, precision);  // more than a warp's registers hold
  }
  add_packed_attention({5, 0, 1, 33, 32, 0, 64, 7, 0}, 3, 7);
  add_packed_attention({67, 2}, 2, 64);
  add_packed_attention({35}, 1, 101);
  add_packed_attention({270}, 1, 4, Precision::kFp32, 9);  // scores past 89 overflow a plain exp
  add_packed_attention({0}, 2, 4);
  add_packed_attention({}, 1, 4);
  add_packed_attention({67, 2}, 2, 33, Precision::kBf16);
  add_packed_attention({147, 0, 1}, 1, 64, Precision::kBf16);  // a third tile takes the first one's place
  add_packed_attention({17, 64}, 2, 64, Precision::kBf16);
  add_packed_attention({65, 16, 9}, 3, 32, Precision::kBf16);
  add_packed_attention(random_indices(35, 0, 3), 1, 32, Precision::kBf16);  // a second round of the search
  add_packed_attention({}, 1, 64, Precision::kBf16);
});

using FrozenOps = DeviceTest;

TEST_P(FrozenOps, RefuseAnInputThatATapeFollows) {
  Tape tape;
  Tensor x = filled({2, 3}, 1);
  const Tensor row = filled({3}, 1);
  tape.watch(x, x.new_zeros(x.shape()));
  const Sequences sequences = Sequences::from_offsets(stream, std::vector<Index>{0, 2});
  EXPECT_TRUE(fails_with([&] { bias_gelu(x, row); }, "bias_gelu has no gradient"));
  EXPECT_TRUE(
      fails_with([&] { add_layer_norm(x, row, x, {row, row, 1}); }, "add_layer_norm has no gradient"));
  EXPECT_TRUE(fails_with([&] { packed_attention(x, sequences, 1); }, "packed_attention has no gradient"));
}

WEIR_ON_EACH_DEVICE(FrozenOps);

}  // namespace
}  // namespace weir::test
