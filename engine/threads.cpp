#include "engine/threads.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <thread>
#include <vector>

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

/// One `parallel_for`. Threads take pieces until none is left.
class Job {
 public:
  Job(Index count, Index grain, detail::RangeFunction function, const void* body)
      : count_(count), grain_(grain), function_(function), body_(body) {}

  void work() {
    set_float_mode(mode_);
    try {
      for (Index begin = next_.fetch_add(grain_); begin < count_; begin = next_.fetch_add(grain_)) {
        function_(body_, begin, std::min(begin + grain_, count_));
      }
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
      next_ = count_;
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
  std::atomic<Index> next_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
};

class ThreadPool {
 public:
  explicit ThreadPool(int threads) {
    for (int i = 1; i < threads; ++i) workers_.emplace_back([this] { serve(); });
  }
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() {
    stopping_ = true;
    announce();
  }

  /// Waits only for workers that joined in, so one that the system has set aside holds nobody up.
  void run(Job& job) {
    job_ = &job;
    announce();
    job.work();
    job_ = nullptr;
    for (int busy = busy_; busy != 0; busy = busy_) await_change(busy_, busy);
  }

 private:
  void announce() {
    ++round_;
    round_.notify_all();
  }

  void serve() {
    for (int seen = round_; !stopping_; seen = round_) {
      ++busy_;
      if (Job* job = job_) job->work();
      --busy_;
      busy_.notify_one();
      await_change(round_, seen);
    }
  }

  std::atomic<Job*> job_ = nullptr;
  std::atomic<int> round_ = 0;
  std::atomic<int> busy_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<std::jthread> workers_;
};

int available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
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
    job.work();
  } else {
    if (!shared.pool) shared.pool = std::make_unique<ThreadPool>(shared.count);
    shared.pool->run(job);
    shared.taken.clear();
  }
  job.rethrow();
}

FlushDenormals::FlushDenormals() : saved_(float_mode()) { set_float_mode(saved_ | kFlushBits); }
FlushDenormals::~FlushDenormals() { set_float_mode(saved_); }

}  // namespace weir
