#include "block.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <numeric>

#include "failure.h"

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

namespace weir::emulator {
namespace {

constexpr std::size_t kSharedCapacity = 256 << 10;
constexpr std::size_t kSharedGuardBytes = 2048;

BlockRunner* current_runner = nullptr;

template <class Visit>
void for_each_lane(unsigned lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<unsigned>(std::countr_zero(lanes)));
}

std::string mask_text(unsigned mask) { return text("0x", std::hex, mask); }

bool same_site(const Site& a, const Site& b) {
  return a.line == b.line && (a.file == b.file || std::strcmp(a.file, b.file) == 0);
}

/// "0-31, 40" for those ascending ranks.
std::string ranges_text(const std::vector<unsigned>& ranks) {
  std::string ranges;
  for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    ranges += text(first > 0 ? ", " : "", ranks[first]);
    if (last > first) ranges += text('-', ranks[last]);
  }
  return ranges;
}

}  // namespace

void Scheduler::arrange(std::span<unsigned> indices) {
  if (schedule_ == Schedule::kReversed) std::ranges::reverse(indices);
  if (schedule_ == Schedule::kShuffled) std::ranges::shuffle(indices, random_);
}

void Cluster::run(uint3 first, Scheduler& scheduler) {
  std::vector<unsigned> live(blocks.size());
  std::iota(live.begin(), live.end(), 0);
  scheduler.arrange(live);
  for (bool starting = true; !live.empty(); starting = false, ++phase) {
    std::vector<unsigned> waiting;
    for (const unsigned rank : live) {
      // A block starts as late as it can, and so loses what the others stored in it too early.
      if (starting) blocks[rank]->begin_block({first.x + rank, first.y, first.z}, *this, scheduler);
      if (blocks[rank]->advance()) waiting.push_back(rank);
    }
    live = std::move(waiting);
  }
  if (blocks.size() == 1) return;
  for (const auto& block : blocks) block->end_block();
}

BlockRunner::BlockRunner() : shared_pages_(kPageBytes + kSharedCapacity) {
  shared_pages_.open(0, kPageBytes + kSharedCapacity);
  forbid(shared_pages_.begin(), kPageBytes + kSharedCapacity);
}

BlockRunner* BlockRunner::current() { return current_runner; }

BlockRunner& BlockRunner::of_caller() {
  demand(current_runner, cudaErrorIllegalState, "a device function was called on the host");
  return *current_runner;
}

void BlockRunner::begin_launch(const cudaLaunchConfig_t& config, const std::function<void()>& kernel) {
  kernel_ = &kernel;
  const dim3 size = config.blockDim;
  thread_count_ = size.x * size.y * size.z;
  while (threads_.size() < thread_count_) threads_.push_back(std::make_unique<Thread>());
  for (unsigned rank = 0; rank < thread_count_; ++rank) {
    threads_[rank]->rank = rank;
    threads_[rank]->index = {rank % size.x, rank / size.x % size.y, rank / size.x / size.y};
  }
  shared_bytes_ = config.dynamicSmemBytes;
  allow(shared_memory(), shared_bytes_);
  phase_start().release();
}

void BlockRunner::end_launch() {
  phase_start().acquire();
  forbid(shared_memory(), round_up(shared_bytes_, 8));
}

void BlockRunner::begin_block(uint3 index, Cluster& cluster, Scheduler& scheduler) {
  index_ = index;
  cluster_ = &cluster;
  scheduler_ = &scheduler;
  spoil_shared_memory();
  for (unsigned rank = 0; rank < thread_count_; ++rank) {
    warps_[rank / warpSize].alive |= 1U << (rank % warpSize);
    threads_[rank]->arrivals = 0;
    ready_.push_back(rank);
  }
}

bool BlockRunner::advance() {
  blockIdx = index_;
  if (ready_.empty()) leave_cluster_barrier();
  wake_from(0);

  while (!ready_.empty()) {
    Thread& thread = *threads_[ready_.back()];
    ready_.pop_back();
    running_ = &thread;
    threadIdx = thread.index;
    current_runner = this;
    thread.fiber.resume();
    current_runner = nullptr;

    if (thread.state == State::kExited) note_exit(thread);
    if (thread.state == State::kAtWarpOperation) try_warp_operation(thread);
    if (ready_.empty()) open_barrier();
  }
  if (std::ranges::any_of(warps_, [](const Warp& warp) { return warp.alive != 0; })) return true;
  check_shared_guards();
  if (cluster_->blocks.size() > 1) spoil_shared_memory();
  return false;
}

void BlockRunner::end_block() const {
  demand(!find_damage(shared_memory(), shared_memory() + round_up(shared_bytes_, 8)), cudaErrorIllegalAddress,
         "a write to the shared memory of block ", index_, ", which has exited");
}

void BlockRunner::thread_main() {
  BlockRunner& runner = *current_runner;
  while (true) {
    runner.phase_start().acquire();
    (*runner.kernel_)();
    runner.phase_end().release();
    runner.suspend(State::kExited);
  }
}

void BlockRunner::suspend(State state) {
  running_->state = state;
  running_->fiber.yield();
}

void BlockRunner::wait_for_block(Site site) {
  running_->site = site;
  phase_end().release();
  suspend(State::kAtBarrier);
  phase_start().acquire();
}

void BlockRunner::wait_for_warp(const WarpOperation& operation, unsigned mask, void* operand, Site site) {
  running_->site = site;
  running_->operation = &operation;
  running_->mask = mask;
  running_->operand = operand;
  suspend(State::kAtWarpOperation);
}

void BlockRunner::arrive_at_cluster() {
  ++running_->arrivals;
  cluster_->phases[cluster_->phase % 2].release();
}

void BlockRunner::wait_for_cluster(Site site) {
  running_->site = site;
  Ordering& ordering = cluster_->phases[cluster_->phase % 2];
  suspend(State::kAtClusterBarrier);
  ordering.acquire();
}

void BlockRunner::note_exit(const Thread& thread) {
  const unsigned own_lane = thread.rank % warpSize;
  Warp& warp = warps_[thread.rank / warpSize];
  warp.alive &= ~(1U << own_lane);
  for_each_lane(warp.waiting, [&](unsigned lane) {
    const Thread& other = *threads_[thread.rank - own_lane + lane];
    if (other.state == State::kAtWarpOperation) try_warp_operation(other);
  });
}

void BlockRunner::try_warp_operation(const Thread& thread) {
  const unsigned own_lane = thread.rank % warpSize;
  const unsigned first_rank = thread.rank - own_lane;
  const WarpOperation& operation = *thread.operation;
  Warp& warp = warps_[thread.rank / warpSize];
  const auto reject_mask = [&](const auto&... problem) {
    reject(cudaErrorLaunchFailure, "thread ", thread.index, " of block ", blockIdx, " calls ", operation.name,
           " at ", thread.site, " with mask ", mask_text(thread.mask), ", which ", problem...);
  };
  if ((thread.mask >> own_lane & 1) == 0) reject_mask("leaves out its own lane");
  if (const unsigned gone = thread.mask & ~warp.alive; gone != 0 && !operation.excuses_exited) {
    reject_mask("names lane ", std::countr_zero(gone), ", but that lane has exited or never existed");
  }

  warp.waiting |= 1U << own_lane;
  const unsigned lanes = thread.mask & warp.alive;
  if ((lanes & ~warp.waiting) != 0) return;
  WarpOperation::Operands operands{};
  bool agreed = true;
  for_each_lane(lanes, [&](unsigned lane) {
    const Thread& other = *threads_[first_rank + lane];
    agreed &= other.operation == &operation && other.mask == thread.mask;
    operands[lane] = other.operand;
  });
  if (!agreed) return;

  operation.apply(operands);
  warp.waiting &= ~lanes;
  const std::size_t first = ready_.size();
  for_each_lane(lanes, [&](unsigned lane) { ready_.push_back(first_rank + lane); });
  wake_from(first);
}

void BlockRunner::open_barrier() {
  for (const Warp& warp : warps_) {
    if (warp.waiting != 0) report_stuck("deadlock");
  }
  bool for_cluster = false;
  for (unsigned rank = 0; rank < thread_count_; ++rank) {
    for_cluster |= threads_[rank]->state == State::kAtClusterBarrier;
    if (threads_[rank]->state != State::kAtBarrier) continue;
    ready_.push_back(rank);
    if (!same_site(threads_[rank]->site, threads_[ready_.front()]->site)) report_stuck("divergent barrier");
  }
  if (for_cluster && !ready_.empty()) report_stuck("divergent barrier");
  if (for_cluster) return;
  ++phase_;
  wake_from(0);
}

void BlockRunner::leave_cluster_barrier() {
  for (unsigned rank = 0; rank < thread_count_; ++rank) {
    Thread& thread = *threads_[rank];
    if (thread.state == State::kExited) continue;
    demand(thread.arrivals == 1, cudaErrorLaunchFailure, "thread ", thread.index, " of block ", blockIdx,
           " waits for its cluster at ", thread.site, " after ", thread.arrivals, " arrivals, not one");
    thread.arrivals = 0;
    ready_.push_back(rank);
  }
}

void BlockRunner::wake_from(std::size_t first) {
  const std::span woken = std::span(ready_).subspan(first);
  for (const unsigned rank : woken) threads_[rank]->state = State::kReady;
  scheduler_->arrange(woken);
  std::ranges::reverse(woken);
}

void BlockRunner::report_stuck(const char* problem) const {
  std::map<std::string, std::vector<unsigned>> groups;
  for (unsigned rank = 0; rank < thread_count_; ++rank) {
    const Thread& thread = *threads_[rank];
    std::string doing = "have exited";
    if (thread.state == State::kAtBarrier) doing = text("wait in __syncthreads at ", thread.site);
    if (thread.state == State::kAtClusterBarrier) doing = text("wait for the cluster at ", thread.site);
    if (thread.state == State::kAtWarpOperation) {
      doing = text("wait in ", thread.operation->name, " with mask ", mask_text(thread.mask), " at ",
                   thread.site);
    }
    groups[doing].push_back(rank);
  }
  std::string report;
  for (const auto& [doing, ranks] : groups) {
    report += text(report.empty() ? ": " : "; ", "threads ", ranges_text(ranks), ' ', doing);
  }
  reject(cudaErrorLaunchFailure, problem, " in block ", blockIdx, report);
}

void BlockRunner::spoil_shared_memory() const {
  write_guard(shared_memory() - kSharedGuardBytes,
              shared_memory() + round_up(shared_bytes_, 8) + kSharedGuardBytes);
}

void BlockRunner::check_shared_guards() const {
  const std::byte* start = shared_memory();
  const std::byte* damage = find_damage(start - kSharedGuardBytes, start);
  if (!damage)
    damage = find_damage(start + shared_bytes_, start + round_up(shared_bytes_, 8) + kSharedGuardBytes);
  if (!damage) return;
  reject(cudaErrorIllegalAddress, "out-of-bounds write by block ", blockIdx, " at offset ", damage - start,
         " of ", shared_bytes_, " bytes of shared memory");
}

}  // namespace weir::emulator
