// Whole steps of each model, from encoded flows: making the batch is part of the time.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bench/suite.h"
#include "models/scoring/scorer.h"
#include "models/training/train_step.h"

namespace weir::bench {
namespace {

/// Random flows in the shape of NSL-KDD's, as `peers/time_steps.py` makes them too: numbers and 3 categories,
/// and `hosts` sources and destinations in the ratio 2 to 5.
io::FlowTable random_flows(Index rows, std::int32_t hosts, const Options& options) {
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
  for (Index i = 0; i < options.features - 3; ++i) table.numbers.push_back({join("number", i), column(7.0F)});
  for (const int count : {3, 64, 11}) table.categories.push_back(category(join("category", count), count));
  table.sources = column(2 * hosts / 7);
  table.destinations = column(5 * hosts / 7, hosts);
  table.bytes = column(10.0F);
  table.durations = column(2.0F);
  table.protocols = column(3);
  table.labels = category("label", static_cast<std::int32_t>(options.classes));
  table.labels.values.front() = io::kBenign;
  return table;
}

std::vector<Index> first_rows(Index count) {
  std::vector<Index> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

/// Text embeddings are made once before training, so random ones as wide as BERT-base's cost the same.
Detector untrained(const std::string& model, const Options& options, Placement placement) {
  const io::FlowTable table = random_flows(4096, 7, options);
  io::Settings settings(options.settings.at(model));
  const Recipe recipe = read_recipe(model, settings);
  const Classes classes = Classes::for_training(table);
  const Embedder embed = [](std::span<const std::string> texts) {
    return random_tensor("texts", {std::ssize(texts), 768}).to_vector();
  };
  return {recipe, Encoding::fit(table, first_rows(table.rows), recipe.encoding), classes, placement,
          recipe.texts == Recipe::Texts::kUnused
              ? std::nullopt
              : std::optional(describe_classes(classes, {}, false, embed))};
}

/// The weights under one name, and in how many products each meets each flow.
struct Products {
  std::string_view name;
  int training;
  int scoring = 1;
};

struct Workload {
  std::string model;
  std::int32_t hosts;
  std::vector<Sizes> batches;  ///< as the setting `batch` counts them
  std::vector<Sizes> scored;   ///< flows
  std::vector<Products> products;
};

struct Setup {
  Setup(const Workload& work, const Options& given, Placement placement)
      : detector(untrained(work.model, given, placement)), hosts(work.hosts), options(given) {}

  void make_flows(Index count) {
    rows = first_rows(count);
    flows = detector.encode(random_flows(count, hosts, options));
  }

  Detector detector;
  std::int32_t hosts;
  Options options;
  std::vector<Index> rows;
  EncodedFlows flows;
};

Cost cost_of(const Workload& work, const Detector& detector, int Products::* passes, Index flows) {
  Index terms = 0;
  for (const Parameter& parameter : detector.parameters->all()) {
    for (const Products& products : work.products) {
      if (parameter.shape.rank() == 2 && parameter.name.starts_with(products.name))
        terms += products.*passes * parameter.shape.count();
    }
  }
  return {.operations = 2 * terms * flows, .flows = flows};
}

void require_finite(const std::vector<float>& values) {
  require(std::ranges::all_of(values, [](float value) { return std::isfinite(value); }),
          "a result is not finite");
}

Job training(const Workload& work, Index batch, const Options& options, Placement placement) {
  constexpr Index kBatches = 16;
  const auto setup = std::make_shared<Setup>(work, options, placement);
  const Index flows = batch * setup->detector.model->layout().window;
  setup->make_flows(kBatches * flows);
  const auto samples = std::make_shared<const std::vector<Sample>>(samples_of(setup->rows));
  const auto step = std::make_shared<TrainStep>(
      setup->detector, setup->flows,
      TrainStep::Options{batch, 0, std::vector<float>(setup->detector.classes.size(), 1)});
  if (!placement.stream.is_cpu()) step->check(*samples);
  // The host runs ahead of a GPU, so several steps go between two waits.
  const Index rounds = placement.stream.is_cpu() || options.tiny ? 1 : kBatches;
  const auto run = [setup, samples, step, rounds] {
    for (Index round = 0; round < rounds; ++round) {
      while (step->run() == 0) step->start(*samples);
    }
  };
  for (int i = 0; i < 2; ++i) run();  // fills the pool, and captures the graph
  require_finite(setup->detector.parameters->values().to_vector());
  return {run, cost_of(work, setup->detector, &Products::training, flows), rounds};
}

/// On a GPU, a scorer checks its own first batch against the CPU.
Job scoring(const Workload& work, Index flows, const Options& options, Placement placement) {
  const auto setup = std::make_shared<Setup>(work, options, placement);
  setup->make_flows(flows);
  const std::shared_ptr<Scorer> scorer = setup->detector.model->new_scorer(setup->detector, flows);
  for (int i = 0; i < 2; ++i) require_finite(scorer->score(setup->flows, setup->rows).probabilities);
  return {[=] { scorer->score(setup->flows, setup->rows); },
          cost_of(work, setup->detector, &Products::scoring, flows)};
}

}  // namespace

std::vector<Kind> step_kinds() {
  const std::vector<Workload> workloads{
      // 21 hosts give about 19 nodes in a window of 32, as NSL-KDD does.
      {"hgat-lstm",
       21,
       {{16}, {256}},
       {{32}, {16384}},
       {{"lstm.", 3}, {"temporal.", 3}, {"edge.", 3}, {"head.", 3}}},
      // Training has two views of the graph, and the code needs no gradient.
      {"trifusion",
       1400,
       {{1024}, {8192}},
       {{10'000}, {200'000}},
       {{"graph.0.", 4},
        {"graph.1.", 6},
        {"table.hidden.", 2},
        {"table.output.", 3},
        {"traffic_head.", 3},
        {"perturbed_head.", 3, 0}}}};
  std::vector<Kind> kinds;
  for (const Workload& workload : workloads) {
    kinds.push_back({.prefix = join("train/", workload.model, "/batch"),
                     .sizes = "BATCH",
                     .usual = workload.batches,
                     .tiny = {2},
                     .model = workload.model,
                     .job = [=](const Work& work, Placement placement) {
                       return training(workload, work.sizes[0], work.options, placement);
                     }});
    kinds.push_back({.prefix = join("score/", workload.model, "/"),
                     .sizes = "FLOWS",
                     .usual = workload.scored,
                     .tiny = {9},
                     .model = workload.model,
                     .job = [=](const Work& work, Placement placement) {
                       return scoring(workload, work.sizes[0], work.options, placement);
                     }});
  }
  return kinds;
}

}  // namespace weir::bench
