// The PTX wrappers one by one, and then the LSTM's paths that are built on them.

#ifdef WEIR_HAS_CUDA

#include <gmock/gmock.h>

#include <cmath>

#include "engine/random.h"
#include "engine/step_graph.h"
#include "kernels/ladder.h"
#include "kernels/lstm/lstm.h"
#include "tests/harness/cases.h"
#include "tests/harness/devices.h"
#include "tests/ops/probes.h"

#ifdef WEIR_EMULATED
#include <weir_emulator.h>
#endif

namespace weir::test {
namespace {

using ::testing::ElementsAre;

#define WEIR_ON_THE_GPU(Suite)                                                                             \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Suite);                                                    \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(std::vector(devices().size() - 1, Device::kCuda)), \
                           [](const auto&) { return "cuda"; })

#define WEIR_NEEDS_SM(number) \
  if (gpu_architecture() < (number)) GTEST_SKIP() << "it needs sm_" #number

class Wrappers : public DeviceTest {
 protected:
  void expect_cluster_lists(void (*probe)(Stream, Matrix<float>)) const {
    for (const Index size : {2, 8}) {
      const Tensor out = filled({3 * size, size}, NAN);
      probe(stream, out.matrix());
      const Array peers = tabulate(out.shape(), [&](Index i) { return i / size / size * size + i % size; });
      EXPECT_TRUE(near(out, peers.values, 0));
    }
  }
};
WEIR_ON_THE_GPU(Wrappers);

TEST_P(Wrappers, CvtRoundsToNearestEvenBf16) {
  WEIR_NEEDS_SM(80);
  for (const bool in_pairs : {false, true}) {  // swapped halves would cancel in the product's test
    const Tensor values = floats({6}, {0x1.01p0F, 0x1.03p0F, 0x1.0102p0F, -0x1.ffp3F, 0x1.ffp127F, NAN});
    probe_rounding(stream, values.span(), in_pairs);
    EXPECT_THAT(values.to_vector(), ElementsAre(1, 0x1.04p0F, 0x1.02p0F, -16, INFINITY, ::testing::IsNan()))
        << (in_pairs ? "the low half of a pair" : "alone");
  }
}

TEST_P(Wrappers, MmaMultipliesInTheStatedLayout) {
  WEIR_NEEDS_SM(80);
  const auto integers = [](const Shape& shape) {  // exact in bf16, as their sums are in fp32
    return tabulate(shape, [&](Index i) { return RandomKey(shape.count()).below(200, i) - 100; });
  };
  const Array left = integers({16, 16});
  const Array right = integers({16, 8});
  const Array before = tabulate({16, 8}, [](Index i) { return i; });
  const Tensor sum = to_tensor(stream, before);
  probe_product(stream, to_tensor(stream, left).matrix(), to_tensor(stream, right).matrix(), sum.matrix());
  const Array expected = tabulate({16, 8}, [&](Index i) {
    return before[i] + sum_over(16, [&](Index k) { return left(i / 8, k) * right(k, i % 8); });
  });
  EXPECT_TRUE(near(sum, expected.values, 0));
}

TEST_P(Wrappers, LdmatrixDealsInTheStatedLayout) {
  WEIR_NEEDS_SM(80);
  const Array rows = tabulate({32, 8}, [](Index i) { return i; });
  for (const bool transposed : {false, true}) {
    const Tensor out = filled({32, 8}, NAN);
    probe_matrix_load(stream, to_tensor(stream, rows).matrix(), transposed, out.matrix());
    const Array expected = tabulate({32, 8}, [&](Index i) {
      const Index matrix = i % 8 / 2;
      const Index group = i / 8 / 4;
      const Index along = i / 8 % 4 * 2 + i % 2;
      return transposed ? rows(8 * matrix + along, group) : rows(8 * matrix + group, along);
    });
    EXPECT_TRUE(near(out, expected.values, 0)) << (transposed ? "transposed" : "plain");
  }
}

TEST_P(Wrappers, CpAsyncCopiesOrZeroesByTheWait) {
  WEIR_NEEDS_SM(80);
  const Array rows = tabulate({32, 8}, [](Index i) { return i + 1; });
  const Tensor early = filled({32, 8}, 0);
  const Tensor out = filled({32, 8}, NAN);
  probe_async_copy(stream, to_tensor(stream, rows).matrix(), early.matrix(), out.matrix());
  EXPECT_TRUE(near(out, tabulate({32, 8}, [&](Index i) { return i / 8 % 3 == 0 ? 0 : rows[i]; }).values, 0));
  if (kEmulated) {
    EXPECT_THAT(early.to_vector(), ::testing::Each(::testing::IsNan()));
  }
}

TEST_P(Wrappers, OneBlockArrivesLastAndSeesAllTheOthers) {
  const Tensor out = filled({2}, 0);
  for (const Index blocks : {1, 300, 7}) {  // each launch must leave the counter at zero
    probe_last_block(stream, blocks, out.span());
    EXPECT_EQ(out.to_vector()[0], blocks * (blocks - 1) / 2);
  }
  EXPECT_EQ(out.to_vector()[1], 3);
}

TEST_P(Wrappers, ClusterBarrierOrdersItsBlocks) {
  WEIR_NEEDS_SM(90);
  expect_cluster_lists(probe_cluster_barrier);
}

TEST_P(Wrappers, MapaReachesEachBlocksSharedMemory) {
  WEIR_NEEDS_SM(90);
  expect_cluster_lists(probe_cluster_memory);
}

struct LstmSizes {
  Index items;
  Index steps;
  Index hidden = 256;
};

/// The recurrence alone, in bf16, on ragged items whose padding is NaN.
class Recurrence {
 public:
  Recurrence(Stream stream, LstmSizes sizes) : stream_(stream) {
    const auto [items, steps, hidden] = sizes;
    std::vector<Index> lengths = random_indices(items, 0, steps + 1);
    lengths.back() = steps;
    lengths_ = Tensor::from(stream, lengths);
    const auto random = [](Index seed, Index i) { return 2 * RandomKey(seed).uniform(i) - 1; };
    const auto sequences = [&, count = items, length = steps](Index width) {
      return to_tensor(stream, tabulate({count, length, width}, [&](Index i) {
                         return i / width % length < lengths[i / width / length] ? random(width, i) : NAN;
                       }));
    };
    weight_ = to_tensor(stream, tabulate({2, 4 * hidden, hidden}, [&](Index i) { return random(0, i) / 8; }));
    given_ = sequences(8 * hidden).to_vector();
    gates_ = weight_.new_empty({items, steps, 8 * hidden});
    grad_out_ = sequences(2 * hidden);
    for (Tensor* state : {&out_, &cells_, &previous_}) *state = grad_out_.new_empty(grad_out_.shape());
    reset();
  }

  void reset() const {
    gates_.upload(given_);
    out_.set_zero();
  }

  void infer() const { run(stream_, kernel(false)); }

  void train() const {
    run(stream_, kernel(true));
    run(stream_, kernels::BiLstmBackward{kernel(true), grad_out_.matrices()});
  }

  std::vector<float> out() const { return out_.to_vector(); }

  /// The outputs, the states before them, and the gates' gradient.
  std::vector<float> results() const {
    std::vector<float> all;
    for (const Tensor& result : {out_, previous_, gates_}) {
      const std::vector<float> values = result.to_vector();
      all.insert(all.end(), values.begin(), values.end());
    }
    return all;
  }

 private:
  kernels::BiLstm kernel(bool saves) const {
    return {.gates = gates_.matrices(),
            .weight = weight_.matrices(),
            .lengths = lengths_.span<Index>(),
            .precision = Precision::kBf16,
            .out = out_.matrices(),
            .cells = (saves ? cells_ : Tensor()).matrices(),
            .previous = (saves ? previous_ : Tensor()).matrices()};
  }

  Stream stream_;
  std::vector<float> given_;
  Tensor lengths_, weight_, gates_, grad_out_, out_, cells_, previous_;
};

class LstmPaths : public DeviceTest {
 protected:
  /// The CPU rounds the same operands, so it is a far closer reference than float64.
  void expect_path(std::string_view path, LstmSizes sizes) const {
    SCOPED_TRACE(named(path, {sizes.items, sizes.steps, sizes.hidden}));
    const Recurrence on_cpu(Stream(Device::kCpu), sizes);
    on_cpu.train();
    const std::vector<float> expected = on_cpu.results();
    const Recurrence on_gpu(stream, sizes);
    kernels::PathLog log;
    on_gpu.train();
    EXPECT_THAT(log.paths, ElementsAre(path));
    EXPECT_TRUE(near(on_gpu.results(), std::vector<double>(expected.begin(), expected.end()), 5e-4));
  }

  /// One item; a width that ends within a slice; and, where there is time, several groups to a block, the
  /// last of them partly or wholly empty.
  void expect_path_at_each_size(std::string_view path) const {
    expect_path(path, {1, 3});
#ifndef __SANITIZE_THREAD__
    expect_path(path, {9, 4, 150});
    expect_path(path, {67, 2});
    expect_path(path, {321, 2, 32});
#endif
  }
};
WEIR_ON_THE_GPU(LstmPaths);

TEST_P(LstmPaths, GatesInEpilogueMatchesTheCpu) {
  WEIR_NEEDS_SM(80);
  const kernels::ScopedRung rung("lstm/gates_in_epilogue");
  expect_path_at_each_size("lstm/gates_in_epilogue");
}

TEST_P(LstmPaths, PersistentMatchesTheCpu) {
  WEIR_NEEDS_SM(90);
  expect_path_at_each_size("lstm/persistent");
}

TEST_P(LstmPaths, InferenceAndAReplayGiveTheSameBits) {
  WEIR_NEEDS_SM(80);
  const Recurrence lstm(stream, {2, 2});
  StepGraph graph(stream, [&] { lstm.train(); });
  graph.run();
  const std::vector<float> out = lstm.out();
  const std::vector<float> results = lstm.results();
  lstm.reset();
  graph.run();
  EXPECT_EQ(lstm.results(), results);
  lstm.reset();
  lstm.infer();
  EXPECT_EQ(lstm.out(), out);
}

#ifdef WEIR_EMULATED

TEST_P(LstmPaths, FollowTheCardAndTheBuild) {
  using emulator::Card;
  const auto expect_on = [&](const emulator::Settings& settings, std::string_view path, Index hidden = 256) {
    const emulator::ScopedSettings scope(settings);
    expect_path(path, {1, 1, hidden});
  };
  expect_on({.card = Card::kT4}, "lstm/product_then_gates");
  expect_on({.card = Card::kRtx4090}, "lstm/gates_in_epilogue");
  expect_on({.card = Card::kH100, .architecture = 75}, "lstm/product_then_gates");
  expect_on({.card = Card::kH100, .architecture = 80}, "lstm/gates_in_epilogue");
  expect_on({.card = Card::kH100}, "lstm/product_then_gates", 257);
}

TEST_P(LstmPaths, PersistentLaunchesOnceAfterPackingTheWeight) {
  const emulator::ScopedSettings h100({.card = emulator::Card::kH100});
  const Recurrence lstm(stream, {1, 3});
  const auto before = emulator::counters().launches;
  lstm.train();
  EXPECT_EQ(emulator::counters().launches - before, 2 * 2);
}

#endif

}  // namespace
}  // namespace weir::test

#endif
