#include "engine/threads.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <span>
#include <thread>
#include <vector>

#include "engine/core_quota.h"
#include "engine/error.h"

namespace weir {
namespace {

#ifdef __x86_64__
constexpr std::uint64_t kFlushBits = 0x8040;  // FTZ and DAZ of MXCSR
std::uint64_t float_mode() { return __builtin_ia32_stmxcsr(); }
void set_float_mode(std::uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode)); }
#else
constexpr std::uint64_t kFlushBits = 1U << 24U;  // FZ of FPCR
std::uint64_t float_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#endif

/// Waits for `value` to differ from `old`. The next kernel of a step comes within microseconds, sooner than
/// a sleeping thread wakes, so it polls for a moment first.
void await_change(const std::atomic<int>& value, int old) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (value == old && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  value.wait(old);
}

/// The pieces that one thread takes first.
struct alignas(64) Turf {
  std::atomic<Index> next;
  Index end;
};

/// One `parallel_for`. Each thread starts on its own run of pieces, so from one kernel to the next it meets
/// the rows that are already in its cache. Then it helps the others.
class Job {
 public:
  Job(Index count, Index grain, detail::RangeFunction function, const void* body)
      : count_(count), grain_(grain), function_(function), body_(body) {}

  void divide(std::span<Turf> turfs) {
    turfs_ = turfs;
    const Index pieces = ceil_div(count_, grain_);
    for (Index thread = 0; thread < std::ssize(turfs); ++thread) {
      turfs[thread].next = pieces * thread / std::ssize(turfs);
      turfs[thread].end = pieces * (thread + 1) / std::ssize(turfs);
    }
  }

  void work(std::size_t thread) {
    set_float_mode(mode_);
    try {
      for (std::size_t turn = 0; turn < turfs_.size(); ++turn) {
        Turf& turf = turfs_[(thread + turn) % turfs_.size()];
        if (turf.next >= turf.end) continue;  // a look costs less than a try, which takes the cache line
        for (Index piece = turf.next++; piece < turf.end && !failed_; piece = turf.next++)
          function_(body_, piece * grain_, std::min((piece + 1) * grain_, count_));
      }
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  Index count_;
  Index grain_;
  detail::RangeFunction function_;
  const void* body_;
  std::uint64_t mode_ = float_mode();
  std::span<Turf> turfs_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
};

class ThreadPool {
 public:
  explicit ThreadPool(int threads) : turfs_(threads) {
    try {
      for (int i = 1; i < threads; ++i) workers_.emplace_back([this, i] { serve(i); });
    } catch (const std::exception& error) {
      stop();  // or joining those that did start would never end
      fail("cannot start ", threads, " threads: ", error.what());
    }
  }
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() { stop(); }

  /// Waits only for workers that joined in, so one that the system has set aside holds nobody up.
  void run(Job& job) {
    job.divide(turfs_);
    job_ = &job;
    announce();
    job.work(0);
    job_ = nullptr;
    for (int busy = busy_; busy != 0; busy = busy_) await_change(busy_, busy);
  }

 private:
  void announce() {
    ++round_;
    round_.notify_all();
  }

  void stop() {
    stopping_ = true;
    announce();
  }

  void serve(int thread) {
    for (int seen = round_; !stopping_; seen = round_) {
      ++busy_;
      if (Job* job = job_) job->work(thread);
      --busy_;
      busy_.notify_one();
      await_change(round_, seen);
    }
  }

  std::vector<Turf> turfs_;
  std::atomic<Job*> job_ = nullptr;
  std::atomic<int> round_ = 0;
  std::atomic<int> busy_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<std::jthread> workers_;
};

int available_cores() {
  cpu_set_t cores;
  const int allowed = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return std::min(allowed, core_quota());
}

struct Threads {
  std::atomic<int> count = available_cores();
  std::atomic_flag taken;  // the pool runs one job at a time
  std::unique_ptr<ThreadPool> pool;
};

Threads& threads() {
  static Threads shared;
  return shared;
}

}  // namespace

int thread_count() { return threads().count; }

void set_thread_count(int count) {
  require(count >= 1, "the thread count must be at least 1, not ", count);
  require(!threads().taken.test_and_set(), "the thread count cannot change while the threads are at work");
  if (threads().count.exchange(count) != count) threads().pool.reset();
  threads().taken.clear();
}

void detail::parallel_for(Index count, Index grain, RangeFunction function, const void* body) {
  Job job(count, std::max<Index>(grain, 1), function, body);
  Threads& shared = threads();
  if (count <= grain || shared.count == 1 || shared.taken.test_and_set()) {
    Turf all;
    job.divide({&all, 1});
    job.work(0);
  } else {
    try {
      if (!shared.pool) shared.pool = std::make_unique<ThreadPool>(shared.count);
    } catch (...) {
      shared.taken.clear();
      throw;
    }
    shared.pool->run(job);
    shared.taken.clear();
  }
  job.rethrow();
}

FlushDenormals::FlushDenormals() : saved_(float_mode()) { set_float_mode(saved_ | kFlushBits); }
FlushDenormals::~FlushDenormals() { set_float_mode(saved_); }

}  // namespace weir
