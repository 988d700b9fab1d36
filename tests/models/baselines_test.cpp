// Every baseline through the trainer's steps and the model file. `oracle_test.cpp` checks their arithmetic.

#include <algorithm>
#include <cstdlib>

#include "io/text.h"
#include "models/baselines/graph_model.h"
#include "models/scoring/evaluation.h"
#include "models/scoring/explanation.h"
#include "models/training/train_step.h"
#include "models/training/trainer.h"
#include "tests/models/small_models.h"

#ifdef WEIR_EMULATED
#include <weir_emulator.h>
#endif

namespace weir::test {
namespace {

std::vector<std::string> baseline_names() {
  std::vector<std::string> names = model_names();
  std::erase_if(names, [](const std::string& name) { return name == "hgat-lstm" || name == "trifusion"; });
  return names;
}

/// Those of `wishes` that the model has.
Values known_to(const std::string& model, Values wishes) {
  io::Settings none;
  const Values known = read_recipe(model, none).settings;
  std::erase_if(wishes, [&](const auto& wish) { return !known.contains(wish.first); });
  return wishes;
}

class Baseline : public SimulatedFlows, public testing::WithParamInterface<std::string> {
 protected:
  Detector tiny(Stream stream, const char* layers) const {
    const Values wishes{{"window", "3"},
                        {"width", "4"},
                        {"heads", "2"},
                        {"steps", "1"},
                        {"learning_rate", "0.001"},
                        {"layers", layers},
                        {"categories", "2"},
                        {"quantiles", "1"},
                        {"sampled_neighbours", "2"}};
    return make(GetParam(), known_to(GetParam(), wishes), stream);
  }

  /// The losses of three steps on different flows. The last is short, and on a GPU a replay.
  std::vector<double> three_steps(Detector& trained) const {
    const EncodedFlows flows = trained.encode(table);
    TrainStep step(
        trained, flows,
        {ceil_div(9, trained.model->layout().window), 10, std::vector<float>(trained.classes.size(), 1)});
    step.start(std::span(samples).first(2 * step.capacity() + 5));
    std::vector<double> losses;
    for (int number = 0; number < 3; ++number) {
#ifdef WEIR_EMULATED
      const emulator::Counters before = emulator::counters();
      step.run();
      const emulator::Counters after = emulator::counters();
      if (number == 2 && !trained.placement.stream.is_cpu()) {
        EXPECT_EQ(after.graph_launches, before.graph_launches + 1);
        EXPECT_EQ(std::tie(after.launches, after.allocations, after.host_copies, after.waits),
                  std::tie(before.launches, before.allocations, before.host_copies, before.waits));
      }
#else
      step.run();
#endif
      losses.push_back(step.take_loss());
    }
    return losses;
  }
};

const auto kLabel = [](const auto& test) { return io::replace_all(test.param, "-", "_"); };
INSTANTIATE_TEST_SUITE_P(Each, Baseline, testing::ValuesIn(baseline_names()), kLabel);

TEST_P(Baseline, TrainsAlikeOnEachDeviceAndSurvivesItsFile) {
  Detector first = tiny(Stream(), "1");
  const std::vector<float> untrained = score(first, 20, 20).probabilities;
  set_thread_count(1);
  const std::vector<double> losses = three_steps(first);
  const std::vector<float> expected = score(first, 20, 20).probabilities;
  EXPECT_NE(expected, untrained);
  first.save(path("model"));

  set_thread_count(3);
  for (const Device device : devices()) {
    Detector again = tiny(Stream(device), "1");
    const double tolerance = device == Device::kCpu ? 0 : 1e-3;
    EXPECT_THAT(three_steps(again), testing::Pointwise(testing::DoubleNear(tolerance), losses));
    EXPECT_TRUE(near(score(Detector::load(path("model"), {Stream(device)}), 20, 20).probabilities,
                     std::vector<double>(expected.begin(), expected.end()), tolerance));
  }
}

TEST_P(Baseline, ExplainsAlikeOnEachDevice) {
  table = io::read_flows(std::vector{path("flows.csv")}, {.cells = io::KeptCells::kFeatures});
  const auto weights = [&](Device device) {
    const Detector fresh = tiny(Stream(device), "1");
    std::vector<double> firsts;
    for (const io::Reasons& reasons :
         explain(fresh, fresh.encode(table), std::vector<Index>{0, 1, 2, 4, 599}))
      firsts.push_back(reasons[0].weight);
    return firsts;
  };
  const std::vector<double> expected = weights(Device::kCpu);
  EXPECT_GT(std::ranges::max(expected), 0);
  for (const Device device : devices())
    EXPECT_THAT(weights(device), testing::Pointwise(testing::DoubleNear(1e-3), expected));
}

TEST_P(Baseline, BeatsTheLargerClassOnRealFlows) {
  const char* folder = std::getenv("WEIR_DATA_DIR");
  if (folder == nullptr) GTEST_SKIP() << "WEIR_DATA_DIR is not set";
  if (kEmulated || kSanitized) GTEST_SKIP() << "the release build runs this";
  table = io::read_flows(std::vector{join(folder, "/netflow/NF-ToN-IoT-v2.csv.gz")});
  const Split split = split_flows(table, {}, RandomKey(0));
  rows = split.training;
  Values settings{{"width", "16"}, {"epochs", "3"}, {"learning_rate", "0.02"}};
  if (GetParam() == "anomal-e") settings = {{"epochs", "8"}};  // a high rate silences its one layer
  settings["batch"] = to_text(256 / make(GetParam(), settings, Stream()).model->layout().window);
  Detector detector = make(GetParam(), settings, Stream());
  const EncodedFlows flows = detector.encode(table);
  train(detector, flows, split);
  const auto largest = static_cast<double>(std::ranges::max(detector.classes.count_rows(table, split.test)));
  EXPECT_GT(measure(flows, split.test, score_rows(detector, flows, split.test)).accuracy,
            0.1 + largest / static_cast<double>(split.test.size()));
}

class GraphBaseline : public Baseline {};
INSTANTIATE_TEST_SUITE_P(Each, GraphBaseline,
                         testing::Values("gcn", "gin", "gat", "graphsage", "e-graphsage"), kLabel);

TEST_P(GraphBaseline, AGraphInPartsGivesWhatOneBatchDoes) {
  const std::span<const Index> some = std::span(rows).subspan(100, 90);
  for (const Device device : devices()) {
    const Stream stream(device);
    const Detector detector = tiny(stream, "2");
    const auto& model = dynamic_cast<const GraphModel&>(*detector.model);
    const EncodedFlows flows = detector.encode(table);
    FlowBatch batch = detector.new_batch(std::ssize(some));
    batch.load(flows, samples_of(some));
    const Tensor code = model.code(batch.positions);
    const std::vector<float> whole = model.encoder().embed(code, batch).to_vector();
    ASSERT_GT(std::ranges::max(whole), 0.01);

    const auto in_parts = [&](int threads) {
      set_thread_count(threads);
      std::vector<float> all(whole.size(), NAN);
      const auto code_at = [&](Places places) { return gather(code, Tensor::from(stream, places)); };
      model.encoder().embed_all(
          {stream, flows, some, 37, code_at}, [&](Places places, const Tensor&, const Tensor& x) {
            const std::vector<float> own = x.to_vector();
            for (Index i = 0; i < x.rows(); ++i)
              std::copy_n(&own[i * x.columns()], x.columns(), &all[places[i] * x.columns()]);
          });
      return all;
    };
    const std::vector<float> parted = in_parts(3);
    EXPECT_TRUE(near(parted, std::vector<double>(whole.begin(), whole.end()), 1e-5));
    if (stream.is_cpu()) {
      EXPECT_EQ(in_parts(1), parted);
    }
  }
}

}  // namespace
}  // namespace weir::test
