#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>

#include "bench/suite.h"
#include "engine/backend.h"
#include "kernels/ladder.h"

namespace weir::bench {
namespace {

void time_job(benchmark::State& state, const Job& job, Stream stream, const std::string& unit) {
  for (int round = 0; round < 2; ++round) job.run();  // fills the caches, and captures the graph
  if (job.result &&
      !std::ranges::all_of(job.result.to_vector(), [](float value) { return std::isfinite(value); })) {
    state.SkipWithError("the result is not finite");
    return;
  }
  while (state.KeepRunning()) {
    job.run();
    stream.synchronize();
  }
  state.counters[unit] = {job.amount, benchmark::Counter::kIsIterationInvariantRate};
}

void add_row(const std::string& name, Device device, Precision precision, const std::string& rung,
             const std::string& unit, const std::function<Job(Placement)>& prepare) {
  if (device == Device::kCuda && !why_no_gpu().empty()) return;
  const Placement placement{Stream(device), precision};
  if (precision == Precision::kBf16 && !placement.stream.backend().has_bf16()) return;
  const auto measure = [=](benchmark::State& state) {
    const kernels::ScopedRung scope(rung);
    kernels::PathLog log;
    time_job(state, prepare(placement), placement.stream, unit);
    std::string label;
    for (const std::string& path : log.paths) label += join(label.empty() ? "" : " ", path);
    state.SetLabel(label);
  };
  benchmark::RegisterBenchmark(join(name, "/", device, "/", precision).c_str(), measure)
      ->UseRealTime()
      ->Unit(benchmark::kMicrosecond);
}

}  // namespace

void add(const std::string& name, const std::string& unit, const std::function<Job(Placement)>& prepare) {
  for (const Device device : {Device::kCpu, Device::kCuda}) {
    for (const Precision precision : {Precision::kFp32, Precision::kBf16})
      add_row(name, device, precision, "", unit, prepare);
  }
}

void add_rung(const std::string& name, const std::string& rung, Precision precision, const std::string& unit,
              const std::function<Job(Placement)>& prepare) {
  add_row(name, Device::kCuda, precision, rung, unit, prepare);
}

Tensor random_tensor(Stream stream, const Shape& shape, float scale) {
  std::vector<float> values(shape.count());
  for (Index i = 0; i < shape.count(); ++i) values[i] = scale * (2 * RandomKey(shape.count()).uniform(i) - 1);
  return Tensor::from(stream, shape, values);
}

}  // namespace weir::bench

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv, [] {
    benchmark::PrintDefaultHelp();
    std::cout << "          [--threads N]\n";
  });
  if (argc == 3 && std::string_view(argv[1]) == "--threads") {
    weir::set_thread_count(std::atoi(argv[2]));
  } else if (benchmark::ReportUnrecognizedArguments(argc, argv)) {
    return 2;
  }
  benchmark::AddCustomContext("weir_threads", weir::to_text(weir::thread_count()));
  if (weir::kEmulated) benchmark::AddCustomContext("weir_cuda", "emulated, so its times mean nothing");
  weir::bench::add_kernels();
  weir::bench::add_lstm_ladder();
  weir::bench::add_steps();
  benchmark::RunSpecifiedBenchmarks();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "weir-bench: " << error.what() << '\n';
  return 1;
}
