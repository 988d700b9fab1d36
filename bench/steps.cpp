// Whole steps of each model at its defaults, from encoded flows on the host: making the batch is part of the time.

#include <numeric>

#include "bench/suite.h"
#include "models/scoring/scorer.h"
#include "models/training/train_step.h"

namespace weir::bench {
namespace {

constexpr Index kClasses = 5;

/// Random flows in the shape of NSL-KDD's, as `peers/time_steps.py` makes them too: 38 numbers and 3 categories
/// in a code of 309 columns, and about 19 hosts in a window of 32.
io::FlowTable random_flows(Index rows) {
  io::FlowTable table{.rows = rows};
  RandomKey key(1);
  const auto column = [&]<class T>(T bound, T first = 0) {
    key = key.fork(0);
    std::vector<T> values(rows);
    for (Index row = 0; row < rows; ++row) values[row] = first + static_cast<T>(key.below(static_cast<Index>(bound), row));
    return values;
  };
  const auto category = [&](std::string name, std::int32_t count) {
    io::CategoryColumn made{std::move(name), column(count)};
    for (int value = 0; value < count; ++value) made.values.push_back(to_text(value));
    return made;
  };
  for (int i = 0; i < 38; ++i) table.numbers.push_back({join("number", i), column(7.0F)});
  for (const int count : {3, 64, 11}) table.categories.push_back(category(join("category", count), count));
  table.sources = column(6);
  table.destinations = column(15, 6);
  table.bytes = column(10.0F);
  table.durations = column(2.0F);
  table.protocols = column(3);
  table.labels = category("label", kClasses);
  return table;
}

std::vector<Index> first_rows(Index count) {
  std::vector<Index> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

Detector untrained(const std::string& model, Placement placement) {
  const io::FlowTable table = random_flows(4096);
  io::Settings defaults;
  return {read_recipe(model, defaults), Encoding::fit(table, first_rows(table.rows)), Classes::for_training(table), placement};
}

struct Setup {
  Setup(const std::string& model, Placement placement, Index count)
      : rows(first_rows(count)), detector(untrained(model, placement)), flows(detector.encode(random_flows(count))) {}

  std::vector<Index> rows;
  Detector detector;
  EncodedFlows flows;
};

Job training(const std::string& model, Index windows, Placement placement) {
  constexpr Index kBatches = 4;
  const Index flows = 32 * windows;
  const auto setup = std::make_shared<Setup>(model, placement, kBatches * flows);
  const auto step = std::make_shared<TrainStep>(setup->detector, TrainStep::Options{windows, 0, std::vector<float>(kClasses, 1)});
  return {[=, samples = samples_of(setup->rows), round = Index{0}]() mutable {
            step->run(setup->flows, std::span(samples).subspan(round++ % kBatches * flows, flows));
          },
          setup->detector.parameters->values(), static_cast<double>(flows)};
}

Job scoring(const std::string& model, Index flows, Placement placement) {
  const auto setup = std::make_shared<Setup>(model, placement, flows);
  const auto scorer = std::make_shared<Scorer>(setup->detector, flows);
  return {[=] { scorer->probabilities(setup->flows, setup->rows); }, {}, static_cast<double>(flows)};
}

}  // namespace

void add_steps() {
  for (const std::string& model : model_names()) {
    for (const Index windows : {16, 256}) {
      add(join("train/", model, "/batch", windows), "flows", [=](Placement place) { return training(model, windows, place); });
    }
    for (const Index flows : {32, 16384}) {
      add(join("score/", model, "/", flows), "flows", [=](Placement place) { return scoring(model, flows, place); });
    }
  }
}

}  // namespace weir::bench
