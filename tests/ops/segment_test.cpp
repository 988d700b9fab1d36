// Each rung and path of the segment kernels against float64, on segments whose lengths fall on either side of
// every boundary: a batch, a team's part, a share, and the longest that is kept whole.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "autograd/ops.h"
#include "engine/step_graph.h"
#include "kernels/ladder.h"
#include "kernels/segment/segment.h"
#include "kernels/simd/target.h"
#include "tests/harness/cases.h"
#include "tests/harness/devices.h"
#include "tests/ops/reference.h"

#ifdef WEIR_EMULATED
#include <weir_emulator.h>
#include <weir_emulator/library.h>
#endif

namespace weir::test {
namespace {

using Indices = std::vector<Index>;
using Names = std::vector<std::string>;
using kernels::Write;

const Indices kShort{0, 1, 33, 8, 0, 0, 9, 64, 7, 2};
const Indices kWhole{3, 0, 1024, 65, 1, 0, 130, 0};
const Indices kSplit{1025, 0, 2, 1300, 1100, 0, 17, 40};

/// Segments of given lengths, then padding that must not be read. The values are small whole numbers, so
/// that maxima tie and sums are exact.
class Problem {
 public:
  Problem(Stream stream, const Indices& lengths, Index width, Index heads = 1)
      : stream_(stream), width_(width), heads_(heads), offsets_(lengths.size() + 1) {
    std::partial_sum(lengths.begin(), lengths.end(), offsets_.begin() + 1);
    const Index places = offsets_.back();
    members_ = random_indices(places, 0, kRows);
    for (Index place = 0; place < places; ++place) edges_.push_back(places - 1 - place);
    for (Indices* list : {&members_, &edges_}) list->resize(places + 300, Index{1} << 40);
    segments_ = {Tensor::from(stream, offsets_), Tensor::from(stream, members_), Tensor::from(stream, edges_),
                 std::ranges::max(lengths)};
    rows_ = whole_numbers({kRows, width}, 1);
    own_ = whole_numbers({segments_.count(), width}, 2);
  }

  void check_sums() const {
    const Array weights = whole_numbers({offsets_.back(), heads_}, 3);
    const Tensor on_device = to_tensor(stream_, weights);
    check(kernels::WeightedRows{on_device.matrix()}, reference::Way::kSum, Write::kAdd,
          [&](Index, Index place, Index c) {
            return weights(edges_[place], c * heads_ / width_) * row(place, c);
          });
  }

  void check_other_reductions() const {
    using reference::Way;
    const auto plain = [&](Index, Index place, Index c) { return row(place, c); };
    check(kernels::WeightedRows{}, Way::kMean, Write::kAssign, plain);
    check(kernels::LargestRow{}, Way::kMax, Write::kAssign, plain);

    const Tensor own = to_tensor(stream_, own_);
    const Tensor values = to_tensor(stream_, rows_) + 0.5F;
    check(
        kernels::MatchingRows{own.matrix(), values.matrix()}, Way::kSum, Write::kAssign,
        [&](Index s, Index place, Index c) { return row(place, c) == own_(s, c) ? row(place, c) + 0.5 : 0; });

    Indices triangle(kRows + 1);  // row r has the length r + 1
    for (Index r = 0; r <= kRows; ++r) triangle[r] = r * (r + 1) / 2;
    const Tensor averaged = Tensor::from(stream_, triangle);
    check(kernels::WeightedRows{.averaged = {averaged.span<Index>()}}, Way::kSum, Write::kAssign,
          [&](Index, Index place, Index c) {
            return row(place, c) / static_cast<double>(members_[place] + 1);
          });
  }

  void check_edge_dots() const {
    const Tensor own = to_tensor(stream_, own_);
    const Tensor rows = to_tensor(stream_, rows_);
    const Tensor out = rows.new_zeros({offsets_.back(), heads_}) + 1.0F;
    run(stream_, kernels::EdgeDot{own.matrix(), rows.matrix(), segments_.view(), out.matrix()});
    Array expected = tabulate(out.shape(), [](Index) { return 1; });
    for (Index s = 0; s < segments_.count(); ++s) {
      for (Index place = offsets_[s]; place < offsets_[s + 1]; ++place) {
        for (Index c = 0; c < width_; ++c)
          expected(edges_[place], c * heads_ / width_) += own_(s, c) * row(place, c);
      }
    }
    EXPECT_TRUE(near(out, expected.values, 0));
  }

 private:
  static constexpr Index kRows = 200;

  static Array whole_numbers(const Shape& shape, Index seed) {
    return tabulate(shape, [&](Index i) { return RandomKey(seed).below(101, i) - 70; });
  }

  double row(Index place, Index column) const { return rows_(members_[place], column); }

  template <class Reduction>
  void check(const Reduction& reduction, reference::Way way, Write write, const auto& term) const {
    const Tensor rows = to_tensor(stream_, rows_);
    const Tensor out = to_tensor(stream_, own_);
    run(stream_, kernels::SegmentReduce<Reduction>{reduction, rows.matrix(), segments_.view(), out.matrix(),
                                                   way == reference::Way::kMean, write});
    const Array expected = tabulate(out.shape(), [&](Index i) {
      const Index s = i / width_;
      return (write == Write::kAdd ? own_[i] : 0) +
             reference::reduce(way, offsets_[s + 1] - offsets_[s],
                               [&](Index n) { return term(s, offsets_[s] + n, i % width_); });
    });
    EXPECT_TRUE(near(out, expected.values, 5e-4));
  }

  Stream stream_;
  Index width_;
  Index heads_;
  Indices offsets_, members_, edges_;
  Segments segments_;
  Array rows_, own_;
};

class SegmentPaths : public DeviceTest {
 protected:
  /// On the CPU, each instruction set. On a GPU, each lower rung, and then the shipped code on these paths.
  void on_each_route(const Names& paths, const std::function<void()>& check) const {
    if (stream.is_cpu()) {
      for (int target = 0; target <= static_cast<int>(kernels::best_cpu_target()); ++target) {
        kernels::set_cpu_target(static_cast<kernels::CpuTarget>(target));
        SCOPED_TRACE(to_text(kernels::cpu_target()));
        check();
      }
      return;
    }
    for (const std::string rung : {"segment/thread_per_element", "segment/wide_loads"}) {
      SCOPED_TRACE(rung);
      const kernels::ScopedRung scope(rung);
      EXPECT_THAT(paths_of(check), ::testing::Contains(rung));
    }
    EXPECT_EQ(paths_of(check), paths);
  }

  static Names paths_of(const std::function<void()>& action) {
    kernels::PathLog log;  // NOLINT(misc-const-correctness): kernels write to it
    action();
    return log.paths;
  }

  void check_all(const Indices& lengths, Index width, Index heads, const Names& paths) const {
    SCOPED_TRACE(named("width and heads", {width, heads}));
    const Problem problem(stream, lengths, width, heads);
    on_each_route(paths, [&] {
      problem.check_sums();
      problem.check_other_reductions();
    });
  }
};
WEIR_ON_EACH_DEVICE(SegmentPaths);

TEST_P(SegmentPaths, ShortSegmentsMatchFloat64) {
  check_all(kShort, 256, 1, {"segment/wide_loads"});
  check_all(kShort, 512, 4, {"segment/wide_loads"});
  check_all(kShort, 253, 1, {"segment/wide_loads", "segment/single_columns"});
  check_all(kShort, 12, 2, {"segment/wide_loads", "segment/single_columns"});
}

TEST_P(SegmentPaths, WholeSegmentsMatchFloat64) {
  check_all(kWhole, kSanitized ? 32 : 256, 2, {"segment/equal_shares"});
  check_all(kWhole, 1, 1, {"segment/equal_shares", "segment/single_columns"});
}

TEST_P(SegmentPaths, SplitSegmentsMatchFloat64) {
  check_all(kSplit, 40, 2, {"segment/equal_shares"});
  check_all(kSplit, 21, 3, {"segment/equal_shares", "segment/single_columns"});
}

// A share has 512 positions on either device, so the first segment closes before, on and after a cut.
TEST_P(SegmentPaths, ACutMayFallAnywhereAroundASegmentsEnd) {
  for (Index length = 1531; length <= 1537; ++length)
    Problem(stream, {length, 1026, 0}, stream.is_cpu() ? 64 : 32).check_sums();
}

// So many positions that a team is a whole warp.
TEST_P(SegmentPaths, ALargeSkewedGraphMatchesFloat64) {
  if (kSanitized) GTEST_SKIP() << "too large to sanitize";
  Indices lengths = random_indices(4000, 0, 9);
  lengths[1234] = 3000;
  lengths[2500] = 700;
  Problem(stream, lengths, 128).check_sums();
}

TEST_P(SegmentPaths, EdgeDotsMatchFloat64) {
  Problem(stream, kShort, 256, 4).check_edge_dots();
  Problem(stream, kShort, 111, 3).check_edge_dots();
  Problem(stream, kSplit, 16).check_edge_dots();
}

TEST_P(SegmentPaths, ALongMeanKeepsItsAccuracy) {
  const Index count = kSanitized ? 5'000 : 200'000;
  const Groups all = Groups::from_offsets(stream, Indices{0, count});
  const Tensor x = filled({count, 4}, 0.7F);
  on_each_route({"segment/equal_shares"}, [&] {
    EXPECT_TRUE(near(segment_reduce(x, all, Reduce::kMean), {0.7, 0.7, 0.7, 0.7}, 3e-7));
  });
}

TEST_P(SegmentPaths, InfinityAndNaNCrossEveryCut) {
  constexpr Index kCount = 9000;
  std::vector<float> values(kCount * 4, 1);
  values[4 * 700] = INFINITY;
  values[4 * 8800 + 1] = NAN;
  const Tensor x = floats({kCount, 4}, values);
  const Groups all = Groups::from_offsets(stream, Indices{0, kCount});
  on_each_route({"segment/equal_shares"}, [&] {
    using ::testing::ElementsAre, ::testing::IsNan;
    EXPECT_THAT(segment_reduce(x, all, Reduce::kSum).to_vector(),
                ElementsAre(INFINITY, IsNan(), kCount, kCount));
    EXPECT_THAT(segment_reduce(x, all, Reduce::kMax).to_vector(), ElementsAre(INFINITY, IsNan(), 1, 1));
  });
}

// A GPU counts the first size, and sorts the second.
TEST_P(SegmentPaths, GroupingKeepsTheOrderOfItems) {
  for (const Index count : {100, 4200}) {
    const Indices keys = random_indices(count, -2, 9);
    const Segments groups = Groups::by_key(indices(keys), 7).rows;
    Indices offsets{0};
    Indices members;
    for (Index key = 0; key < 7; ++key) {
      for (Index item = 0; item < count; ++item) {
        if (keys[item] == key) members.push_back(item);
      }
      offsets.push_back(std::ssize(members));
    }
    EXPECT_EQ(groups.offsets.to_vector<Index>(), offsets);
    EXPECT_TRUE(std::equal(members.begin(), members.end(), groups.members.to_vector<Index>().begin()));
  }
}

TEST_P(SegmentPaths, AReplayGivesTheSameBits) {
  const Groups groups = Groups::from_offsets(stream, Indices{0, 5, 3000});
  const Tensor x = to_tensor(stream, tabulate({3000, 8}, [](Index i) { return RandomKey(0).uniform(i); }));
  const Tensor out = x.new_empty({2, 8});
  StepGraph graph(
      stream, [&] { run(stream, kernels::SegmentSum{{}, x.matrix(), groups.rows.view(), out.matrix()}); });
  for (int step = 0; step < 3; ++step) {
    out.set_zero();
    graph.run();
    EXPECT_EQ(out.to_vector(), segment_reduce(x, groups, Reduce::kSum).to_vector());
  }
}

#ifdef WEIR_EMULATED

TEST(SegmentGroups, AnErrorThatWasDealtWithDoesNotFailTheSort) {
  const Tensor keys = Tensor::from(Stream(Device::kCuda), Indices(4200, 0));
  emulator::refuse(cudaErrorInvalidValue, "an earlier call's");
  EXPECT_THAT(Groups::by_key(keys, 1).rows.offsets.to_vector<Index>(), ::testing::ElementsAre(0, 4200));
}

Index launches_of(const std::function<void()>& action) {
  const auto before = emulator::counters().launches;
  action();
  return emulator::counters().launches - before;
}

/// Forward and backward, less what the loss takes.
Index launches_to_train(Tensor x, const std::function<Tensor(const Tensor&)>& op) {
  const Tensor gradient = x.new_zeros(x.shape());
  Tape tape;
  Tensor other = op(x);
  tape.watch(other, other.new_zeros(other.shape()));
  const Index loss = launches_of([&] { tape.backward(sum(other)); });
  Tape second;
  second.watch(x, gradient);
  return launches_of([&] { second.backward(sum(op(x))); }) - loss;
}

TEST(SegmentEmulated, EveryCardAndScheduleAgrees) {
  using emulator::Card, emulator::Schedule;
  for (const emulator::Settings settings : {emulator::Settings{Card::kT4, Schedule::kForward},
                                            {Card::kRtx4090, Schedule::kReversed},
                                            {Card::kH100, Schedule::kShuffled}}) {
    const emulator::ScopedSettings scope(settings);
    for (const Indices& lengths : {kShort, kSplit}) Problem(Stream(Device::kCuda), lengths, 32).check_sums();
  }
}

TEST(SegmentEmulated, ABatchTakesFewLaunches) {
  const Stream stream(Device::kCuda);
  const Index flows = kSanitized ? 100 : 1024;
  const Tensor keys = Tensor::from(stream, random_indices(flows, 0, 3));
  const Tensor x = Tensor::zeros(stream, {flows, 4});
  Groups groups;
  EXPECT_EQ(launches_of([&] { groups = Groups::by_key(keys, flows / 2); }), 1);
  EXPECT_EQ(launches_to_train(x, [&](const Tensor& in) { return segment_reduce(in, groups, Reduce::kMean); }),
            2);

  const Graph graph = Graph::complete(stream, flows / 4, 4);
  EXPECT_EQ(launches_to_train(x, [&](const Tensor& in) { return aggregate(in, graph, Reduce::kMean); }), 2);

  EXPECT_EQ(launches_of([&] { const FlowRelation relation({groups, groups, groups}); }), 2);
  const FlowRelation relation({groups, groups, groups});
  EXPECT_EQ(launches_to_train(x, [&](const Tensor& in) { return aggregate(in, relation, Reduce::kMean); }),
            4);
}

#endif

}  // namespace
}  // namespace weir::test
