// The cases of the text encoder's fused ops, which have no gradient.

#include "autograd/ops/bert.h"
#include "autograd/tape.h"
#include "tests/harness/cases.h"
#include "tests/harness/devices.h"
#include "tests/ops/bert_reference.h"

namespace weir::test {
namespace {

void add_bias_gelu(Index rows, Index width, float bound) {
  add_case({.name = named("bias_gelu", {rows, width, static_cast<Index>(bound)}),
            .inputs = {{{rows, width}, -bound, bound}, {{width}}},
            .op = [](const Tensors& in) { return Tensors{bias_gelu(in[0], in[1])}; },
            .reference =
                [=](const Arrays& in) {
                  return Arrays{tabulate(
                      in[0].shape, [&](Index i) { return reference::gelu(in[0][i] + in[1][i % width]); })};
                },
            .forward_only = true});
}

/// With `picked`, the other term comes from a table of five rows.
void add_add_layer_norm(Index rows, Index width, bool picked) {
  const std::vector<Index> picks = random_indices(rows, 0, 5);
  add_case({.name = named(picked ? "add_layer_norm_picked" : "add_layer_norm", {rows, width}),
            .inputs = {{{rows, width}, 3, 5}, {{width}}, {{picked ? 5 : rows, width}}, {{width}}, {{width}}},
            .op =
                [=](const Tensors& in) {
                  return Tensors{add_layer_norm(in[0], in[1], in[2], {in[3], in[4], 0.01F},
                                                picked ? Tensor::from(in[0].stream(), picks) : Tensor())};
                },
            .reference =
                [=](const Arrays& in) {
                  const Array sum = tabulate(in[0].shape, [&](Index i) {
                    return in[0][i] + in[1][i % width] +
                           in[2](picked ? picks[i / width] : i / width, i % width);
                  });
                  return Arrays{reference::layer_norm(sum, in[3], in[4], 0.01)};
                },
            .forward_only = true});
}

void add_packed_attention(const std::vector<Index>& lengths, Index heads, Index head_width,
                          Precision precision = Precision::kFp32, float bound = 2) {
  std::vector<Index> offsets{0};
  for (const Index length : lengths) offsets.push_back(offsets.back() + length);
  add_case({.name = join(named("packed_attention", {offsets.back(), heads, head_width}), "_", precision),
            .inputs = {{{offsets.back(), 3 * heads * head_width}, -bound, bound}},
            .op =
                [=](const Tensors& in) {
                  return Tensors{packed_attention(in[0], Groups::from_offsets(in[0].stream(), offsets), heads,
                                                  precision)};
                },
            .reference =
                [=](const Arrays& in) { return Arrays{reference::packed_attention(in[0], offsets, heads)}; },
            .precision = precision,
            .forward_only = true});
}

const Cases kCases([] {
  add_bias_gelu(7, 101, 4);
  add_bias_gelu(3, 37, 1000);
  add_bias_gelu(0, 3, 1);
  for (const bool picked : {false, true}) {
    add_add_layer_norm(11, 101, picked);
    add_add_layer_norm(2, 1, picked);
    add_add_layer_norm(0, 3, picked);
  }
  add_packed_attention({5, 0, 1, 33, 32, 0, 64, 7, 0}, 3, 7);
  add_packed_attention({67, 2}, 2, 64);
  add_packed_attention({67, 2}, 2, 33, Precision::kBf16);
  add_packed_attention({35}, 1, 101);
  add_packed_attention({270}, 1, 4, Precision::kFp32, 9);  // scores past 89 overflow a plain exp
  add_packed_attention({0}, 2, 4);
  add_packed_attention({}, 1, 4);
});

using FrozenOps = DeviceTest;

TEST_P(FrozenOps, RefuseAnInputThatATapeFollows) {
  Tape tape;
  Tensor x = filled({2, 3}, 1);
  const Tensor row = filled({3}, 1);
  tape.watch(x, x.new_zeros(x.shape()));
  const Groups sequences = Groups::from_offsets(stream, std::vector<Index>{0, 2});
  EXPECT_TRUE(fails_with([&] { bias_gelu(x, row); }, "bias_gelu has no gradient"));
  EXPECT_TRUE(
      fails_with([&] { add_layer_norm(x, row, x, {row, row, 1}); }, "add_layer_norm has no gradient"));
  EXPECT_TRUE(fails_with([&] { packed_attention(x, sequences, 1); }, "packed_attention has no gradient"));
}

WEIR_ON_EACH_DEVICE(FrozenOps);

}  // namespace
}  // namespace weir::test
