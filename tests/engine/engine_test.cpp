#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <climits>
#include <fstream>
#include <numeric>

#include "autograd/ops/elementwise.h"
#include "engine/core_quota.h"
#include "engine/named_op.h"
#include "engine/profiler.h"
#include "engine/random.h"
#include "engine/step_graph.h"
#include "engine/threads.h"
#include "tests/harness/devices.h"
#include "tests/harness/support.h"

namespace weir::test {
namespace {

TEST(Shapes, BroadcastAndCountFromTheEnd) {
  EXPECT_EQ(broadcast({3, 1, 5}, {4, 1}), Shape({3, 4, 5}));
  EXPECT_EQ(broadcast({}, {0, 2}), Shape({0, 2}));
  EXPECT_EQ(Shape({2, 3, 4}).without(-2), Shape({2, 4}));
  EXPECT_EQ(Shape({100'000, 100'000}).count(), 10'000'000'000);
  EXPECT_TRUE(fails_with([] { Shape({2, 3})[2]; }, "[2, 3] has no dimension 2"));
  EXPECT_TRUE(fails_with([] { Shape({2, -3}).count(); }, "negative"));
}

TEST(Threads, VisitEachItemOnceEvenWhenNested) {
  for (const int threads : {1, 5, 2}) {
    set_thread_count(threads);
    for (int round = 0; round < 50; ++round) {
      std::vector<int> visits(101 * 7);
      parallel_for(101, 3, [&](Index begin, Index end) {
        parallel_for((end - begin) * 7, 1, [&](Index i, Index) { ++visits[begin * 7 + i]; });
      });
      ASSERT_EQ(std::ranges::count(visits, 1), std::ssize(visits));
    }
  }
}

TEST(Threads, PassOnAnErrorAndCarryOn) {
  set_thread_count(3);
  EXPECT_TRUE(fails_with([] { parallel_for(100, 1, [](Index i, Index) { require(i != 57, "item ", i); }); },
                         "item 57"));
  std::atomic<Index> total = 0;
  parallel_for(100, 1, [&](Index i, Index) { total += i; });
  EXPECT_EQ(total, 4950);
}

TEST(Threads, ThatCannotAllStartAreAnError) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer stops the program first";
  set_thread_count(1000);
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit before{};
  getrlimit(RLIMIT_AS, &before);
  const rlimit few_stacks{pages * sysconf(_SC_PAGESIZE) + (60 << 20), before.rlim_max};
  setrlimit(RLIMIT_AS, &few_stacks);
  rlimit granted{};
  getrlimit(RLIMIT_AS, &granted);
  if (granted.rlim_cur == few_stacks.rlim_cur) {  // QEMU ignores the limit
    EXPECT_TRUE(fails_with([] { parallel_for(100, 1, [](Index, Index) {}); }, "cannot start 1000 threads"));
  }
  setrlimit(RLIMIT_AS, &before);
  EXPECT_NO_THROW(set_thread_count(2));
}

using CoreQuota = FolderTest;
TEST_F(CoreQuota, IsTheTightestOfTheProcessesGroups) {
  EXPECT_EQ(core_quota(folder()), INT_MAX);
  save("proc/self/cgroup", "4:memory:/a\n3:cpu,cpuacct:/hidden\n0::/jobs/mine\n");
  save("sys/fs/cgroup/jobs/mine/cpu.max", "max 100000\n");
  save("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  save("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(core_quota(folder()), INT_MAX);
  save("sys/fs/cgroup/jobs/cpu.max", "250000 100000\n");
  EXPECT_EQ(core_quota(folder()), 3);
  save("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(core_quota(folder()), 1);
}

TEST(Random, BitsAreEvenAndForksAreUnrelated) {
  constexpr Index kDraws = 40'000;
  const RandomKey key(7);
  int ones[32] = {};
  double product = 0;
  for (Index i = 0; i < kDraws; ++i) {
    for (unsigned bit = 0; bit < 32; ++bit) ones[bit] += static_cast<int>(key.bits(i) >> bit & 1U);
    product += (key.fork(0).uniform(i) - 0.5) * (key.fork(1).uniform(i) - 0.5);
  }
  for (const int count : ones) EXPECT_NEAR(count, 20'000, 400);  // four standard deviations
  EXPECT_NEAR(product / kDraws, 0, 0.0017);
}

TEST(Random, ShuffleIsAPermutation) {
  std::vector<Index> sorted(100);
  std::iota(sorted.begin(), sorted.end(), 0);
  std::vector<Index> items = sorted;
  shuffle(std::span(items), RandomKey(1));
  EXPECT_NE(items, sorted);
  EXPECT_TRUE(std::ranges::is_permutation(items, sorted));
}

using Engine = DeviceTest;
WEIR_ON_EACH_DEVICE(Engine);

TEST_P(Engine, ViewsShareMemory) {
  const Tensor x = floats({2, 3}, {1, 2, 3, 4, 5, 6});
  x.row_range(1, 1).upload(std::vector<float>{7, 8, 9});
  EXPECT_TRUE(near(x.column_range(1, 2), {2, 3, 8, 9}));
  EXPECT_TRUE(fails_with([&] { x.column_range(1, 2).view({4}); }, "strided"));
  EXPECT_TRUE(fails_with([&] { x.view({5}); }, "cannot view [2, 3] as [5]"));
}

TEST_P(Engine, FreedMemoryIsUsedAgain) {
  const void* first = Buffer(stream, 1000).data();
  const Buffer second(stream, 1000);
  EXPECT_EQ(second.data(), first);
  EXPECT_NE(Buffer(stream, 1000).data(), first);
  EXPECT_EQ(std::bit_cast<std::uintptr_t>(first) % kAlignment, 0);
}

TEST_P(Engine, RunningOutOfMemoryIsAnError) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer stops the program first";
  EXPECT_TRUE(fails_with([&] { Tensor::empty(stream, {Index{1} << 50U}); }, "out of memory"));
  EXPECT_TRUE(near(filled({1}, 2) + 1.0F, {3}));
}

TEST_P(Engine, ASizeThatOverflowsIsAnError) {
  EXPECT_TRUE(fails_with([&] { Tensor::empty(stream, {Index{1} << 62U}); }, "too large"));
  EXPECT_TRUE(fails_with([&] { Tensor::empty(stream, {Index{1} << 32U, Index{1} << 32U}); }, "too large"));
}

TEST_P(Engine, AnAbsentTensorStaysAbsentOnAnyDevice) { EXPECT_FALSE(!!Tensor().to(stream)); }

TEST_P(Engine, AReplayLeavesLaterTensorsAlone) {
  const Tensor x = floats({2}, {1, 2});
  StepGraph step(stream, [&] { assign(x, 2.0F * x + 1.0F); });
  step.run();
  step.run();
  const Tensor bystander = floats({2}, {5, 6});  // the size of the step's temporaries
  step.run();
  EXPECT_TRUE(near(x, {15, 23}));
  EXPECT_TRUE(near(bystander, {5, 6}));
}

TEST_P(Engine, AProfileCountsEachOutermostOpOfEveryStep) {
  const Tensor x = floats({2}, {1, 2});
  StepGraph step(stream, [&] { run_named<Shape>(stream, [&] { assign(x, 2.0F * x); }); });
  step.run();
  step.run();
  const Profiler profiler;
  for (int i = 0; i < 3; ++i) step.run();
  EXPECT_TRUE(near(relu(x), {32, 64}));
  const std::string time = " +[0-9]+\\.[0-9] +";
  const std::string table = profiler.table();
  EXPECT_THAT(table, ::testing::ContainsRegex(join("%", time, 3, time, stream.device(), "  Shape\n")));
  EXPECT_THAT(table, ::testing::ContainsRegex(join("%", time, 1, time, stream.device(), "  Unary<Relu>\n")));
  EXPECT_EQ(std::ranges::count(table, '%'), 2) << table;
}

TEST_P(Engine, AStepThatWaitsCannotBeCaptured) {
  if (stream.is_cpu()) GTEST_SKIP() << "the CPU captures nothing";
  const Tensor x = filled({1}, 2);
  StepGraph step(stream, [&] { x.item(); });
  step.run();
  EXPECT_TRUE(fails_with([&] { step.run(); }, "a captured step cannot copy"));
  EXPECT_EQ(x.item(), 2);
}

}  // namespace
}  // namespace weir::test
