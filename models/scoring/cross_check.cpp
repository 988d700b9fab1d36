#include "models/scoring/cross_check.h"

#include <algorithm>
#include <cmath>

#include "autograd/ops/elementwise.h"
#include "engine/backend.h"
#include "engine/step_graph.h"

namespace weir {
namespace {

double norm(const Tensor& x) {
  double squares = 0;
  for (const double value : x.to_vector()) squares += value * value;
  return std::sqrt(squares);
}

/// The results of the second run, which on a GPU is a replay, as tensors on the CPU.
std::vector<Result> replayed(Detector detector, const EncodedFlows& flows, std::span<const Sample> samples,
                             Index windows, const BatchWork& work) {
  FlowBatch batch = detector.new_batch(windows);
  batch.load(flows, samples);
  std::vector<Result> results = work(detector, batch);
  if (detector.placement.stream.is_cpu()) return results;

  for (Result& result : results) result.value = result.value.new_empty(result.value.shape());
  StepGraph step(detector.placement.stream, [&] {
    const std::vector<Result> fresh = work(detector, batch);
    for (std::size_t i = 0; i < results.size(); ++i) assign(results[i].value, fresh[i].value);
  });
  step.run();
  for (const Result& result : results) result.value.set_zero();
  step.run();
  for (Result& result : results) result.value = result.value.to(Stream());
  return results;
}

}  // namespace

void require_agreement(const std::vector<Result>& actual, const std::vector<Result>& expected,
                       Precision precision) {
  // Rounding moves a few units across a ReLU's kink, so gradients agree less closely than outputs do.
  const double tolerance = precision == Precision::kBf16 ? 0.2 : 0.01;
  double largest = 0;
  for (const Result& result : expected) largest = std::max(largest, norm(result.value));
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double scale =
        std::max(norm(expected[i].value), 1e-3 * largest);  // some gradients are all rounding
    const double distance = norm(actual.at(i).value - expected[i].value);
    require(distance <= tolerance * scale,
            "the GPU and the CPU disagree on the first batch: ", expected[i].name, " differs by ",
            std::round(1000 * distance / scale) / 10,
            "%. Use --device cpu, and please report this with the output of scripts/gpu-check");
  }
}

void check_against_cpu(const Detector& detector, const EncodedFlows& flows, std::span<const Sample> samples,
                       Index windows, const BatchWork& work) {
  const Placement gpu = detector.placement;
  if (gpu.stream.is_cpu()) return;
  const auto results_on = [&](Placement placement) {
    return replayed(detector.copy_to(placement), flows, samples, windows, work);
  };
  require_agreement(results_on(gpu), results_on({Stream(), gpu.precision}), gpu.precision);
  for (const Stream stream : {gpu.stream, Stream()})
    stream.backend().pool()->trim();  // steps have pools of their own
}

}  // namespace weir
