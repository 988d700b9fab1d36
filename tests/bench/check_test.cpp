// weir-bench must refuse to time what is wrong.

#include <gmock/gmock.h>

#include <cmath>

#include "autograd/ops/elementwise.h"
#include "bench/problem.h"

namespace weir::bench {
namespace {

using testing::HasSubstr;

/// Claims that `op` doubles its input.
Problem doubling(const std::function<Tensor(const Tensor&)>& op) {
  return {.inputs = {{"x", random_tensor("x", {5, 8})}},
          .upstream = {random_tensor("upstream", {5, 8})},
          .place = [=](const Module&,
                       Placement) { return [=](const Tensors& in) { return std::vector{op(in.at("x"))}; }; },
          .plain =
              [](const Arrays& in, Index row) {
                return std::vector(
                    1, test::tabulate({8}, [&](Index i) { return 2 * in.at("x")(row, i); }).values);
              },
          .parts = 5};
}

Problem scaling(float factor) {
  return doubling([=](const Tensor& x) { return factor * x; });
}

auto fails_with(const char* text) { return testing::ThrowsMessage<Error>(HasSubstr(text)); }

TEST(BenchChecks, RefuseAWrongOutput) {
  EXPECT_THAT([] { checked_results(scaling(2.01F)); }, fails_with("out0 differs from the plain form"));
  EXPECT_THAT([] { checked_results(scaling(NAN)); }, fails_with("out0 is not finite"));
}

TEST(BenchChecks, RefuseAWrongGradientBehindARightOutput) {
  const Problem half_followed = doubling([](const Tensor& x) { return x + copy_on(Stream(), x); });
  EXPECT_THAT([&] { checked_results(half_followed); }, fails_with("grad_x gives a slope"));
}

TEST(BenchChecks, SkipAndNameEachFormThatFails) {
  const Problem problem = scaling(2);
  const Tensors expected = checked_results(problem);
  const Placement cpu{Stream()};
  const auto form = [&](const char* name, float factor) {
    return Form{name, [=] { return our_round(scaling(factor), cpu); }};
  };
  const Form refused{"refused", []() -> Round { fail("not supported"); }};

  const Job job = fastest_job({refused, form("wrong", 3), form("right", 2), form("nan", NAN)}, problem,
                              expected, cpu, {.rotated_bytes = 1000});
  EXPECT_EQ(job.note, "right; skipped refused, wrong, nan (not supported)");
  EXPECT_EQ(job.copies, 4);  // of 320 bytes each
  EXPECT_THAT([&] { fastest_job({form("wrong", 3)}, problem, expected, cpu, {}); },
              fails_with("differs from the CPU's fp32"));
}

}  // namespace
}  // namespace weir::bench
