#pragma once

#include <functional>
#include <string>

#include "models/detector.h"

namespace weir::bench {

/// Something to time, with its inputs ready.
struct Job {
  std::function<void()> run;  ///< gives the device one round of work
  Tensor result;              ///< must be finite after a round; absent if `run` sees to that
  double amount;              ///< of the benchmark's unit, in one round
};

/// Registers `NAME/DEVICE/PRECISION` for each device and each precision that it has hardware for. The counter
/// `unit` is a rate, by the wall clock.
void add(const std::string& name, const std::string& unit, const std::function<Job(Placement)>& prepare);

/// The same for the GPU and one precision alone, on a rung of `kernels/ladder.h`, or with "" on the shipped
/// code. The row's label lists the paths that ran: a rung hands down what it cannot do.
void add_rung(const std::string& name, const std::string& rung, Precision precision, const std::string& unit,
              const std::function<Job(Placement)>& prepare);

/// Seeded values in [-scale, scale).
Tensor random_tensor(Stream stream, const Shape& shape, float scale = 1);

void add_kernels();
void add_lstm_ladder();
void add_steps();

}  // namespace weir::bench
