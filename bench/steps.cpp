// Whole steps of each model at its defaults, from encoded flows on the host: making the batch is part of the
// time.

#include <numeric>

#include "bench/suite.h"
#include "models/scoring/scorer.h"
#include "models/training/train_step.h"

namespace weir::bench {
namespace {

constexpr Index kClasses = 5;

/// Random flows in the shape of NSL-KDD's, as `peers/time_steps.py` makes them too: 38 numbers and 3
/// categories, and `hosts` sources and destinations in the ratio 2 to 5.
io::FlowTable random_flows(Index rows, std::int32_t hosts) {
  io::FlowTable table{.rows = rows};
  RandomKey key(1);
  const auto column = [&]<class T>(T bound, T first = 0) {
    key = key.fork(0);
    std::vector<T> values(rows);
    for (Index row = 0; row < rows; ++row)
      values[row] = first + static_cast<T>(key.below(static_cast<Index>(bound), row));
    return values;
  };
  const auto category = [&](std::string name, std::int32_t count) {
    io::CategoryColumn made{std::move(name), column(count)};
    for (int value = 0; value < count; ++value) made.values.push_back(to_text(value));
    return made;
  };
  for (int i = 0; i < 38; ++i) table.numbers.push_back({join("number", i), column(7.0F)});
  for (const int count : {3, 64, 11}) table.categories.push_back(category(join("category", count), count));
  table.sources = column(2 * hosts / 7);
  table.destinations = column(5 * hosts / 7, hosts);
  table.bytes = column(10.0F);
  table.durations = column(2.0F);
  table.protocols = column(3);
  table.labels = category("label", kClasses);
  table.labels.values.front() = io::kBenign;
  return table;
}

std::vector<Index> first_rows(Index count) {
  std::vector<Index> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

/// Text embeddings are made once before training, so random ones as wide as BERT-base's cost the same.
Detector untrained(const std::string& model, Placement placement) {
  const io::FlowTable table = random_flows(4096, 7);
  io::Settings defaults;
  const Recipe recipe = read_recipe(model, defaults);
  const Classes classes = Classes::for_training(table);
  const Embedder embed = [](std::span<const std::string> texts) {
    return random_tensor(Stream(), {std::ssize(texts), 768}).to_vector();
  };
  return {recipe, Encoding::fit(table, first_rows(table.rows), recipe.encoding), classes, placement,
          recipe.texts == Recipe::Texts::kUnused
              ? std::nullopt
              : std::optional(describe_classes(classes, {}, false, embed))};
}

struct Workload {
  std::string model;
  std::int32_t hosts;
  std::vector<Index> batches;  ///< as the setting `batch` counts them
  std::vector<Index> scored;   ///< flows
};

struct Setup {
  Setup(const Workload& work, Placement placement)
      : detector(untrained(work.model, placement)), hosts(work.hosts) {}

  void make_flows(Index count) {
    rows = first_rows(count);
    flows = detector.encode(random_flows(count, hosts));
  }

  Detector detector;
  std::int32_t hosts;
  std::vector<Index> rows;
  EncodedFlows flows;
};

Job training(const Workload& work, Index batch, Placement placement) {
  constexpr Index kBatches = 16;
  const auto setup = std::make_shared<Setup>(work, placement);
  const Index flows = batch * setup->detector.model->layout().window;
  setup->make_flows(kBatches * flows);
  const auto step = std::make_shared<TrainStep>(
      setup->detector, setup->flows, TrainStep::Options{batch, 0, std::vector<float>(kClasses, 1)});
  return {[setup, step, samples = samples_of(setup->rows)] {
            while (step->run() == 0) step->start(samples);
          },
          setup->detector.parameters->values(), static_cast<double>(flows)};
}

Job scoring(const Workload& work, Index flows, Placement placement) {
  const auto setup = std::make_shared<Setup>(work, placement);
  setup->make_flows(flows);
  const std::shared_ptr<Scorer> scorer = setup->detector.model->new_scorer(setup->detector, flows);
  return {[=] { scorer->score(setup->flows, setup->rows); }, {}, static_cast<double>(flows)};
}

}  // namespace

void add_steps() {
  // 21 hosts give about 19 nodes in a window of 32, as NSL-KDD does.
  for (const Workload& work : {Workload{"hgat-lstm", 21, {16, 256}, {32, 16384}},
                               Workload{"trifusion", 1400, {1024, 8192}, {10'000, 200'000}}}) {
    for (const Index batch : work.batches) {
      add(join("train/", work.model, "/batch", batch), "flows",
          [=](Placement place) { return training(work, batch, place); });
    }
    for (const Index flows : work.scored) {
      add(join("score/", work.model, "/", flows), "flows",
          [=](Placement place) { return scoring(work, flows, place); });
    }
  }
}

}  // namespace weir::bench
