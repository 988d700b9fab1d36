// Correct kernels give the GPU's results under every schedule, and each planted bug is caught.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/emulator/fixture.h"

extern "C" const char* __tsan_default_options() { return "halt_on_error=1"; }

namespace weir::emulator {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsNan;

/// Matches TSan's report when both accesses are in this kernel.
std::string race_within(const std::string& kernel) {
  return "data race.*" + kernel + ".*Previous.*" + kernel;
}

std::vector<int> counting(int size) {
  std::vector<int> values(size);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

__global__ void number_threads(int* out) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const unsigned rank = block * blockDim.x * blockDim.y * blockDim.z + thread;
  out[rank] = rank;
}

TEST_F(Emulator, RunsEveryThreadOfAThreeDimensionalGrid) {
  const Buffer<int> out(2 * 3 * 4 * 5 * 3 * 7);
  ok(launch(number_threads, {{2, 3, 4}, {5, 3, 7}}, out.data()));
  EXPECT_EQ(out.read(), counting(2 * 3 * 4 * 5 * 3 * 7));
}

__global__ void take_ticket(int* next, int* tickets) {
  tickets[blockIdx.x * blockDim.x + threadIdx.x] = atomicAdd(next, 1);
}

TEST_F(Emulator, FollowsTheChosenSchedule) {
  const auto tickets = [](const Settings& chosen) {
    const ScopedSettings scope(chosen);
    const Buffer<int> next(std::vector{0});
    const Buffer<int> out(256);
    ok(launch(take_ticket, {4, 64}, next.data(), out.data()));
    return out.read();
  };
  const std::vector<int> forward = counting(256);
  EXPECT_EQ(tickets({.schedule = Schedule::kForward}), forward);
  EXPECT_EQ(tickets({.schedule = Schedule::kReversed}), std::vector(forward.rbegin(), forward.rend()));
  const std::vector<int> shuffled = tickets({.seed = 5});
  EXPECT_TRUE(std::ranges::is_permutation(shuffled, forward));
  EXPECT_EQ(tickets({.seed = 5}), shuffled);
  EXPECT_NE(tickets({.seed = 6}), shuffled);
}

/// Sums each block's values in shared memory. The upper half of the threads returns at each level.
__global__ void sum_tree(const int* values, int* sums, bool barrier) {
  int* partial = shared<int>();
  partial[threadIdx.x] = values[blockIdx.x * blockDim.x + threadIdx.x];
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    if (threadIdx.x >= half) return;
    if (barrier) __syncthreads();
    partial[threadIdx.x] = static_cast<unsigned>(partial[threadIdx.x]) + partial[threadIdx.x + half];
  }
  sums[blockIdx.x] = partial[0];
}

std::vector<int> tree_sums(bool barrier) {
  const Buffer<int> values(counting(5 * 128));
  const Buffer<int> sums(5);
  ok(launch(sum_tree, {5, 128, 128 * sizeof(int)}, values.data(), sums.data(), barrier));
  return sums.read();
}
const std::vector<int> kTreeSums{8128, 24512, 40896, 57280, 73664};

TEST_F(Emulator, CountsReturnedThreadsAsArrivedAtABarrier) {
  for (const Schedule schedule : kSchedules) {
    const ScopedSettings scope({.schedule = schedule});
    EXPECT_EQ(tree_sums(true), kTreeSums);
  }
}

TEST_F(Emulator, CatchesAMissingBarrier) {
  if (kTsan) {
    EXPECT_DEATH(tree_sums(false), race_within("sum_tree"));
  } else {
    EXPECT_NE(tree_sums(false), kTreeSums);
  }
}

/// Passes values twice around a ring of threads. `sync_count` of the three syncs are there.
template <bool kWarp>
__global__ void rotate_twice(int* out, int sync_count) {
  const auto sync = [&](int number) {
    if (number >= sync_count) return;
    kWarp ? __syncwarp() : __syncthreads();
  };
  int* ring = shared<int>();
  const unsigned next = (threadIdx.x + 1) % blockDim.x;
  ring[threadIdx.x] = threadIdx.x;
  sync(0);
  const int once = ring[next];
  sync(2);
  ring[threadIdx.x] = once;
  sync(1);
  out[blockIdx.x * blockDim.x + threadIdx.x] = ring[next] == static_cast<int>((threadIdx.x + 2) % blockDim.x);
}

TEST_F(Emulator, CatchesAnOverwriteBetweenTwoBarriers) {
  for (const auto kernel : {rotate_twice<false>, rotate_twice<true>}) {
    const auto verdicts = [&](int sync_count) {
      const Buffer<int> out(4 * 32);
      ok(launch(kernel, {4, 32, 32 * sizeof(int)}, out.data(), sync_count));
      return out.read();
    };
    EXPECT_THAT(verdicts(3), Each(1));
    if (kTsan) {
      EXPECT_DEATH(verdicts(2), race_within("rotate_twice"));
    } else {
      EXPECT_THAT(verdicts(2), testing::Contains(0));
    }
  }
}

__global__ void add_without_atomic(int* total) {
  __syncthreads();
  if (threadIdx.x == 0) *total += 1;
  __syncthreads();
}

TEST_F(Emulator, TsanCatchesARaceBetweenBlocks) {
  if (!kTsan) GTEST_SKIP() << "needs the tsan preset";
  const Buffer<int> total(std::vector{0});
  ok(launch(add_without_atomic, {1, 32}, total.data()));
  ok(launch(add_without_atomic, {1, 32}, total.data()));
  EXPECT_DEATH(launch(add_without_atomic, {2, 32}, total.data()), race_within("add_without_atomic"));
}

__global__ void shuffle_all_ways(double* out, int width) {
  const double own = threadIdx.x + 0.5;
  double* row = out + threadIdx.x * 4;
  row[0] = __shfl_sync(kAllLanes, own, 35, width);
  row[1] = __shfl_xor_sync(kAllLanes, own, 9, width);
  row[2] = __shfl_down_sync(kAllLanes, own, 3, width);
  row[3] = __shfl_up_sync(kAllLanes, own, 3, width);
}

TEST_F(Emulator, ShufflesWithinGroupsOfLanes) {
  const auto taken = [](int width, int thread) {
    const Buffer<double> out(64 * 4);
    ok(launch(shuffle_all_ways, {1, 64}, out.data(), width));
    const std::vector<double> all = out.read();
    return std::vector(all.begin() + thread * 4, all.begin() + thread * 4 + 4);
  };
  EXPECT_THAT(taken(32, 1), ElementsAre(3.5, 8.5, 4.5, 1.5));
  EXPECT_THAT(taken(32, 62), ElementsAre(35.5, 55.5, 62.5, 59.5));
  // An xor may reach an earlier group, but not a later one.
  EXPECT_THAT(taken(8, 6), ElementsAre(3.5, 6.5, 6.5, 3.5));
  EXPECT_THAT(taken(8, 10), ElementsAre(11.5, 3.5, 13.5, 10.5));
  const Buffer<double> out(32 * 4);
  expect_error(launch(shuffle_all_ways, {1, 32}, out.data(), 12), cudaErrorLaunchFailure, "width 12");
}

__global__ void vote_by_halves(unsigned* votes, float* outside) {
  const unsigned half = threadIdx.x < 16 ? 0x0000FFFF : 0xFFFF0000;
  votes[threadIdx.x] = __ballot_sync(half, threadIdx.x % 4 == 0);
  outside[threadIdx.x] = __shfl_xor_sync(half, 1.0F, 16);
}

TEST_F(Emulator, KeepsTheMasksOfAWarpApart) {
  const Buffer<unsigned> votes(32);
  const Buffer<float> outside(32);
  ok(launch(vote_by_halves, {1, 32}, votes.data(), outside.data()));
  EXPECT_EQ(votes.read().front(), 0x00001111);
  EXPECT_EQ(votes.read().back(), 0x11110000);
  EXPECT_THAT(outside.read(), Each(IsNan()));
}

__global__ void leave_early(bool shuffle) {
  if (threadIdx.x == 20) return;
  __syncwarp();
  if (shuffle) __shfl_sync(kAllLanes, 1, 0);
}

TEST_F(Emulator, RefusesAShuffleThatNamesAnExitedLane) {
  for (const Schedule schedule : kSchedules) {
    const ScopedSettings scope({.schedule = schedule});
    ok(launch(leave_early, {1, 32}, false));
    expect_error(launch(leave_early, {1, 32}, true), cudaErrorLaunchFailure, "names lane 20");
  }
}

__global__ void diverge(int* out) {
  out[threadIdx.x] = 0;
  if (threadIdx.x < 40) {  // NOLINT(bugprone-branch-clone): the planted bug
    __syncthreads();
  } else {
    __syncthreads();
  }
}

__global__ void deadlock() {
  if (threadIdx.x < 8) __shfl_sync(kAllLanes, 1, 0);
  __syncthreads();
}

TEST_F(Emulator, ReportsWhereStuckThreadsWaitAndCarriesOn) {
  const Buffer<int> out(64);
  const cudaError_t error = launch(diverge, {1, 64}, out.data());
  expect_error(error, cudaErrorLaunchFailure, "divergent barrier in block (0, 0, 0)");
  expect_error(error, cudaErrorLaunchFailure, "threads 40-63 wait in __syncthreads at " __FILE__);
  EXPECT_THAT(out.read(), Each(0));

  expect_error(launch(deadlock, {3, 64}), cudaErrorLaunchFailure, "deadlock");
  expect_error(cudaGetLastError(), cudaErrorLaunchFailure,
               "threads 0-7 wait in __shfl_sync with mask 0xffffffff");
  EXPECT_EQ(tree_sums(true), kTreeSums);
}

__global__ void read_then_write_shared(float* out) {
  out[blockIdx.x] = *shared<float>();
  *shared<float>() = 1;
}

TEST_F(Emulator, StartsEachBlocksSharedMemoryAsNan) {
  const Buffer<float> out(4);
  ok(launch(read_then_write_shared, {4, 1, sizeof(float)}, out.data()));
  EXPECT_THAT(out.read(), Each(IsNan()));
}

__global__ void increment(float* values, int index) { (values ? values : shared<float>())[index] += 1; }
__global__ void copy_one(const float* from, int index, float* to) { *to = from[index]; }

/// ASan stops at the access itself. Without it, the damaged guard fails the launch.
template <class Bug>
void expect_out_of_bounds(Bug bug, const std::string& words) {
  if (kAsan) {
    EXPECT_DEATH(bug(), "use-after-poison");
  } else {
    expect_error(bug(), cudaErrorIllegalAddress, words);
  }
}

TEST_F(Emulator, CatchesAnOutOfBoundsWrite) {
  const Buffer<float> values(3);
  expect_out_of_bounds([&] { return launch(increment, {}, values.data(), 3); },
                       "of an allocation of 12 bytes");
  expect_out_of_bounds([&] { return launch(increment, {}, values.data(), -1); },
                       "out-of-bounds write at offset -");
  expect_out_of_bounds([] { return launch(increment, {1, 1, 12}, nullptr, 3); },
                       "of 12 bytes of shared memory");
  ok(launch(increment, {}, values.data(), 2));
  ok(launch(increment, {1, 1, 12}, nullptr, 2));
}

TEST_F(Emulator, CatchesAnOutOfBoundsRead) {
  const Buffer<float> values(std::vector{1.0F, 2.0F, 3.0F});
  const Buffer<float> out(std::vector{0.0F});
  if (kAsan) {
    EXPECT_DEATH(launch(copy_one, {}, values.data(), 3, out.data()), "use-after-poison");
  } else {
    ok(launch(copy_one, {}, values.data(), 3, out.data()));
    EXPECT_THAT(out.read(), Each(IsNan()));
  }
}

TEST_F(Emulator, NamesTheThreadThatMakesAWildAccess) {
  const Buffer<float> values(1);
  EXPECT_DEATH(launch(increment, {}, values.data(), 1 << 30), "illegal address .* in thread \\(0, 0, 0\\)");
}

struct View {
  int size;
  const float* data;
};
__global__ void take_view(View) {}

TEST_F(Emulator, RefusesArgumentsThatPointToTheHostOrToFreedMemory) {
  const float on_stack = 0;
  const std::vector<float> on_heap(4);
  expect_error(launch(take_view, {}, View{1, &on_stack}), cudaErrorIllegalAddress, "host memory");
  expect_error(launch(take_view, {}, View{4, on_heap.data()}), cudaErrorIllegalAddress, "host memory");
  const float* freed = Buffer<float>(4).data();
  expect_error(launch(take_view, {}, View{4, freed}), cudaErrorIllegalAddress, "not allocated");
  ok(launch(take_view, {}, View{0, nullptr}));
}

}  // namespace
}  // namespace weir::emulator
