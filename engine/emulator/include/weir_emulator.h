#pragma once

#include <cstdint>

// What a test can choose and observe. Code under test needs only the toolkit's usual headers.

namespace weir::emulator {

/// Sets the device properties and the launch limits.
enum class Card { kT4, kRtx4090, kA100, kH100 };

/// The order in which blocks, and the threads of a block, get to run.
enum class Schedule { kForward, kReversed, kShuffled };

struct Settings {
  Card card = Card::kH100;
  Schedule schedule = Schedule::kShuffled;
  std::uint32_t seed = 1;  ///< Of the shuffled schedule.
  int architecture =
      0;  ///< The newest that the kernels count as compiled for, such as 80. Zero is the card's own.
  bool dry_run =
      false;  ///< Kernels and library calls are checked against the limits and counted, but not run.
};

/// At first the defaults, under WEIR_EMULATOR_CARD, WEIR_EMULATOR_SCHEDULE and WEIR_EMULATOR_SEED.
Settings settings();
void configure(const Settings& chosen);

/// Applies settings until the end of a scope.
class ScopedSettings {
 public:
  explicit ScopedSettings(const Settings& chosen) { configure(chosen); }
  ~ScopedSettings() { configure(before_); }
  ScopedSettings(const ScopedSettings&) = delete;
  ScopedSettings& operator=(const ScopedSettings&) = delete;

 private:
  Settings before_ = settings();
};

/// What the host has asked for since the program started.
struct Counters {
  std::int64_t launches = 0;  ///< Kernels, fills and library calls, launched or captured, but not replayed.
  std::int64_t graph_launches = 0;  ///< Replays.
  std::int64_t allocations = 0;
  std::int64_t host_copies = 0;  ///< To or from the host.
  std::int64_t waits = 0;        ///< For a stream, an event or the device.
};

Counters counters();

}  // namespace weir::emulator
