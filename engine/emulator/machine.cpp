#include "machine.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <tuple>
#include <utility>

namespace weir::emulator {
namespace {

// In the order of Card and of Schedule.
constexpr std::array<CardFacts, 4> kCards{{{"t4", "Emulated T4", 7, 5, 40, 64, 16},
                                           {"rtx4090", "Emulated RTX 4090", 8, 9, 128, 99, 24},
                                           {"a100", "Emulated A100", 8, 0, 108, 163, 40},
                                           {"h100", "Emulated H100", 9, 0, 132, 227, 80}}};
constexpr std::array kSchedules{"forward", "reversed", "shuffled"};

// Plain data, because static objects still call the runtime after a thread's own objects are destroyed.
thread_local cudaError_t pending_error = cudaSuccess;
thread_local cudaError_t diagnosed_error = cudaSuccess;
thread_local char diagnosis_text[4096] = "no error";

/// Ends the program: an error code would read as "no device", and tests would skip in silence.
[[noreturn]] void bad_variable(const char* variable, const char* value, const std::string& allowed) {
  std::fprintf(stderr, "%s is '%s', but must be %s\n", variable, value, allowed.c_str());
  std::_Exit(2);
}

template <class Choice, class Table, class Key>
void read_choice(const char* variable, Choice& choice, const Table& table, Key key) {
  const char* value = std::getenv(variable);
  if (!value) return;
  std::string allowed = "one of:";
  for (std::size_t i = 0; i < table.size(); ++i) {
    const std::string_view name = std::invoke(key, table[i]);
    if (name == value) {
      choice = static_cast<Choice>(i);
      return;
    }
    allowed += text(' ', name);
  }
  bad_variable(variable, value, allowed);
}

Settings settings_from_environment() {
  Settings chosen;
  read_choice("WEIR_EMULATOR_CARD", chosen.card, kCards, &CardFacts::key);
  read_choice("WEIR_EMULATOR_SCHEDULE", chosen.schedule, kSchedules, std::identity{});
  if (const char* seed = std::getenv("WEIR_EMULATOR_SEED")) {
    const char* end = seed + std::strlen(seed);
    const auto [stop, error] = std::from_chars(seed, end, chosen.seed);
    if (error != std::errc{} || stop != end) bad_variable("WEIR_EMULATOR_SEED", seed, "a whole number");
  }
  return chosen;
}

struct sigaction earlier_fault_action;

/// Says what a segmentation fault means here. The access then repeats, under the earlier handler.
void explain_fault(int, siginfo_t* fault, void*) {
  char line[160] = "";  // Nothing may allocate here.
  if (BlockRunner::current()) {
    std::snprintf(line, sizeof line,
                  "emulator: illegal address %p in thread (%u, %u, %u) of block (%u, %u, %u)\n",
                  fault->si_addr, threadIdx.x, threadIdx.y, threadIdx.z, blockIdx.x, blockIdx.y, blockIdx.z);
  } else if (machine().memory.contains(fault->si_addr)) {
    std::snprintf(line, sizeof line, "emulator: the host touched device memory at %p\n", fault->si_addr);
  }
  std::ignore = write(STDERR_FILENO, line, std::strlen(line));
  sigaction(SIGSEGV, &earlier_fault_action, nullptr);
}

}  // namespace

Machine::Machine() : settings(settings_from_environment()) {
  struct sigaction action{};
  action.sa_sigaction = explain_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &earlier_fault_action);
}

const CardFacts& Machine::card() const { return kCards[static_cast<int>(settings.card)]; }

int Machine::architecture() const {
  const int own = 10 * card().major + card().minor;
  return settings.architecture == 0 ? own : std::min(own, settings.architecture);
}

Machine& machine() {
  static auto* const device = new Machine;  // Never destroyed: static objects free device memory at exit.
  return *device;
}

Settings settings() {
  const std::scoped_lock lock(machine().mutex);
  return machine().settings;
}

void configure(const Settings& chosen) {
  const std::scoped_lock lock(machine().mutex);
  machine().settings = chosen;
  machine().scheduler = Scheduler(chosen);
}

Counters counters() {
  const std::scoped_lock lock(machine().mutex);
  return machine().counters;
}

cudaError_t refuse(cudaError_t code, const char* diagnosis) {
  std::snprintf(diagnosis_text, sizeof diagnosis_text, "%s", diagnosis);
  return pending_error = diagnosed_error = code;
}

cudaError_t record_error(const char* call, const Failure& failure) {
  return refuse(failure.code, text(call, ": ", failure.what()).c_str());
}

const char* latest_diagnosis() { return diagnosis_text; }

}  // namespace weir::emulator

using namespace weir::emulator;

cudaError_t cudaGetLastError() { return std::exchange(pending_error, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaSuccess) return "no error";
  return error == diagnosed_error ? latest_diagnosis() : "an error other than the latest";
}
