#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "fiber.h"
#include "guards.h"
#include "sanitizers.h"
#include "weir_emulator.h"
#include "weir_emulator/launch.h"

namespace weir::emulator {

/// Puts ascending indices into the order of a schedule.
class Scheduler {
 public:
  explicit Scheduler(const Settings& settings) : schedule_(settings.schedule), random_(settings.seed) {}
  void arrange(std::span<unsigned> indices);

 private:
  Schedule schedule_;
  std::minstd_rand random_;
};

/// Something that the lanes of a warp do together, such as a shuffle.
struct WarpOperation {
  /// For each lane of the mask, its own inputs and outputs. The other lanes are null.
  using Operands = std::array<void*, warpSize>;

  const char* name;
  /// Runs once, when every lane has arrived.
  void (*apply)(const Operands& lanes);
  /// Whether the mask may name lanes that have returned.
  bool excuses_exited = false;
};

class BlockRunner;

/// Blocks that run at the same time. In a plain launch, each block is a cluster of its own.
struct Cluster {
  /// Runs the blocks from `first` on along x, each as far ahead of the others as it can. If this throws,
  /// destroy their runners.
  void run(uint3 first, Scheduler& scheduler);

  std::span<const std::unique_ptr<BlockRunner>> blocks;
  Ordering phases[2];  ///< They take turns, as a block's do.
  unsigned phase = 0;
};

/// The fibers and the shared memory on which blocks run, one block after another.
///
/// A thread runs until it must wait, notes what for, and yields. All else happens on the host's stack,
/// where it may throw, and where TSan takes it for the work of one thread.
class BlockRunner {
 public:
  BlockRunner();

  void begin_launch(const cudaLaunchConfig_t& config, const std::function<void()>& kernel);
  void begin_block(uint3 index, Cluster& cluster, Scheduler& scheduler);
  /// Runs until every thread has exited, or else waits for the cluster. Says whether any waits.
  bool advance();
  void end_block() const;
  void end_launch();

  /// The runner of the thread that calls, or null on the host.
  static BlockRunner* current();
  /// The same, but it fails on the host.
  static BlockRunner& of_caller();

  // For the running thread:
  std::byte* shared_memory() const { return shared_pages_.begin() + kPageBytes; }
  void wait_for_block(Site site);
  void wait_for_warp(const WarpOperation& operation, unsigned mask, void* operand, Site site);
  void arrive_at_cluster();
  void wait_for_cluster(Site site);
  const Cluster& cluster() const { return *cluster_; }
  Ordering& warp_ordering() { return warps_[running_->rank / warpSize].ordering; }

 private:
  enum class State { kReady, kAtBarrier, kAtWarpOperation, kAtClusterBarrier, kExited };

  struct Thread {
    Fiber fiber{thread_main};
    unsigned rank = 0;
    uint3 index{};
    State state = State::kReady;
    Site site{};
    const WarpOperation* operation = nullptr;
    unsigned mask = 0;
    void* operand = nullptr;
    int arrivals = 0;  ///< At the cluster's barrier, since it last opened.
  };

  /// Sets of lanes.
  struct Warp {
    unsigned alive = 0;
    unsigned waiting = 0;
    Ordering ordering;
  };

  [[noreturn]] static void thread_main();
  void suspend(State state);

  void note_exit(const Thread& thread);
  void try_warp_operation(const Thread& thread);
  void open_barrier();
  void leave_cluster_barrier();
  /// Makes the threads that were just pushed, from ready_[first] on, the next to run.
  void wake_from(std::size_t first);
  [[noreturn]] void report_stuck(const char* problem) const;
  void spoil_shared_memory() const;
  void check_shared_guards() const;

  /// Barriers and the ends of blocks divide time into phases. Two orderings take turns, so that a thread
  /// that runs ahead to the next barrier publishes nothing to those that have yet to leave the last.
  Ordering& phase_start() { return phases_[phase_ % 2]; }
  Ordering& phase_end() { return phases_[(phase_ + 1) % 2]; }

  const std::function<void()>* kernel_ = nullptr;
  Scheduler* scheduler_ = nullptr;
  Cluster* cluster_ = nullptr;
  uint3 index_{};
  std::vector<std::unique_ptr<Thread>> threads_;
  unsigned thread_count_ = 0;
  Thread* running_ = nullptr;
  std::vector<unsigned> ready_;  ///< A stack, so that a warp runs as far ahead of the others as it can.
  Warp warps_[32];
  Ordering phases_[2];
  unsigned phase_ = 0;
  Pages shared_pages_;
  std::size_t shared_bytes_ = 0;
};

}  // namespace weir::emulator
