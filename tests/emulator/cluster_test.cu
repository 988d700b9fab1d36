// Clusters keep the GPU's limits, and each planted bug is caught.

#include <weir_emulator/instructions.h>

#include "tests/emulator/fixture.h"

namespace weir::emulator {
namespace {

template <class Kernel, class... Arguments>
cudaError_t launch_clusters(Kernel kernel, unsigned blocks, unsigned size, const Arguments&... arguments) {
  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension, {{size, 1, 1}}};
  const cudaLaunchConfig_t config{blocks, 2, 2 * sizeof(float), nullptr, &cluster, 1};
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

void cluster_sync() {
  cluster_arrive();
  cluster_wait();
}

__global__ void arrive_and_wait(int arrivals) {
  for (int i = 0; i < arrivals; ++i) cluster_arrive();
  cluster_wait();
}

TEST_F(Emulator, KeepsTheLimitsOfClusters) {
  ok(launch_clusters(arrive_and_wait, 16, 8, 1));
  expect_error(launch_clusters(arrive_and_wait, 16, 16, 1), cudaErrorInvalidClusterSize, "1 to 8 blocks");
  expect_error(launch_clusters(arrive_and_wait, 6, 4, 1), cudaErrorInvalidClusterSize, "do not divide");
  for (const Settings& older : {Settings{.card = Card::kRtx4090}, Settings{.architecture = 80}}) {
    const ScopedSettings scope(older);
    expect_error(launch_clusters(arrive_and_wait, 2, 2, 1), cudaErrorNotSupported, "need sm_90");
  }
}

__global__ void split_barriers() { threadIdx.x == 0 ? cluster_sync() : __syncthreads(); }

TEST_F(Emulator, CatchesAMisusedClusterBarrier) {
  expect_error(launch_clusters(arrive_and_wait, 2, 2, 0), cudaErrorLaunchFailure, "after 0 arrivals");
  expect_error(launch_clusters(arrive_and_wait, 2, 2, 2), cudaErrorLaunchFailure, "after 2 arrivals");
  expect_error(launch_clusters(split_barriers, 2, 2), cudaErrorLaunchFailure, "wait for the cluster");
}

/// Each of two blocks sends the other a 1. Without `out`, neither reads it.
__global__ void send_one(bool barrier_before, bool barrier_after, float* out) {
  if (barrier_before) cluster_sync();
  static_cast<float*>(map_shared(shared<float>(), 1 - blockIdx.x))[threadIdx.x] = 1;
  if (barrier_after) cluster_sync();
  if (out) out[2 * blockIdx.x + threadIdx.x] = shared<float>()[threadIdx.x];
}

TEST_F(Emulator, CatchesAWriteToABlockThatIsNotRunning) {
  const Buffer<float> out(4);
  ok(launch_clusters(send_one, 2, 2, true, true, out.data()));
  EXPECT_THAT(out.read(), testing::Each(1));
  ok(launch_clusters(send_one, 2, 2, false, true, out.data()));
  EXPECT_THAT(out.read(), testing::Contains(testing::IsNan()));
  expect_error(launch_clusters(send_one, 2, 2, true, false, nullptr), cudaErrorIllegalAddress, "has exited");
}

TEST_F(Emulator, ShowsTsanARaceWithinACluster) {
  if (!kTsan) GTEST_SKIP() << "it needs TSan";
  const Buffer<float> out(4);
  EXPECT_DEATH(launch_clusters(send_one, 2, 2, true, false, out.data()), "data race.*send_one");
}

__global__ void multiply_zeros() {
  const std::uint32_t zeros[4] = {};
  float sum[4] = {};
  mma_m16n8k16(zeros, zeros, sum);
}

TEST_F(Emulator, RefusesAProductOnAnOldCardOrPartOfAWarp) {
  ok(launch(multiply_zeros, {1, 32}));
  expect_error(launch(multiply_zeros, {1, 31}), cudaErrorLaunchFailure, "mma.sync");
  const ScopedSettings t4({.card = Card::kT4});
  expect_error(launch(multiply_zeros, {1, 32}), cudaErrorLaunchFailure, "needs sm_80");
}

}  // namespace
}  // namespace weir::emulator
