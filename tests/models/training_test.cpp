// Training steps, the trainer and the model file, on small models and simulated flows.

#include <algorithm>
#include <cmath>

#include "autograd/ops.h"
#include "io/files.h"
#include "models/scoring/cross_check.h"
#include "models/scoring/evaluation.h"
#include "models/training/train_step.h"
#include "models/training/trainer.h"
#include "tests/models/small_models.h"

#ifdef WEIR_EMULATED
#include <weir_emulator.h>
#endif

namespace weir::test {
namespace {

/// A model and the settings that make it small.
struct SmallModel {
  std::string label;
  std::string name;
  Values settings;
};

std::vector<SmallModel> small_models() {
  const Values hgat{{"window", "8"},         {"stem_width", "16"},  {"graph_width1", "7"},
                    {"graph_width2", "8"},   {"graph_width3", "6"}, {"lstm_width", "5"},
                    {"temporal_width", "4"}, {"cross_heads", "2"},  {"cross_head_width", "3"},
                    {"head_width", "16"}};
  const Values trifusion{{"width", "10"}, {"sampled_neighbours", "2"}, {"categories", "3"}};
  const auto with = [](Values values, const char* key, const char* value) {
    values[key] = value;
    return values;
  };
  return {{"mlp", "mlp", {{"width", "16"}}},
          {"hgat", "hgat-lstm", hgat},
          {"hgat_by_window", "hgat-lstm", with(hgat, "verdict", "window")},
          {"hgat_ablated", "hgat-lstm", with(with(hgat, "graph", "gcn"), "cross_attention", "false")},
          {"trifusion", "trifusion", trifusion},
          {"trifusion_max_no_table", "trifusion",
           with(with(trifusion, "aggregator", "max"), "use_table", "false")},
          {"trifusion_lstm", "trifusion", with(trifusion, "aggregator", "lstm")},
          {"trifusion_no_graph", "trifusion", with(trifusion, "use_graph", "false")}};
}

class Training : public SimulatedFlows, public testing::WithParamInterface<std::tuple<Device, SmallModel>> {
 protected:
  Detector detector(Values more = {}) const {
    more.merge(Values(model.settings));
    return make(model.name, more, stream);
  }

  /// How many windows hold this many flows.
  Index windows(Index count) const { return ceil_div(count, detector().model->layout().window); }

  TrainStep::Options options(bool replay) const {
    return {windows(24), 10, std::vector<float>(detector().classes.size(), 1), replay};
  }

  /// The losses of four steps on different flows. The third is short.
  std::vector<double> four_steps(Detector& trained, bool replay) const {
    TrainStep step(trained, flows, options(replay));
    std::vector<double> losses;
    for (const Index number : {0, 1, 2, 3}) {
      step.start(std::span(samples).subspan(100 * number, number == 2 ? 11 : step.capacity()));
      step.run();
      losses.push_back(step.take_loss());
    }
    return losses;
  }

  static std::vector<float> weights(const Detector& of) { return of.parameters->values().to_vector(); }

  Stream stream{std::get<Device>(GetParam())};
  SmallModel model = std::get<SmallModel>(GetParam());
  EncodedFlows flows = detector().encode(table);
};

INSTANTIATE_TEST_SUITE_P(On, Training,
                         testing::Combine(testing::ValuesIn(devices()), testing::ValuesIn(small_models())),
                         [](const auto& test) {
                           return join(std::get<SmallModel>(test.param).label, "_",
                                       std::get<Device>(test.param));
                         });

TEST_P(Training, ReplaysEqualEagerStepsBitForBit) {
  Detector eager = detector();
  Detector replayed = detector();
  EXPECT_EQ(four_steps(replayed, true), four_steps(eager, false));
  EXPECT_EQ(weights(replayed), weights(eager));
  EXPECT_NE(weights(replayed), weights(detector()));
}

TEST_P(Training, FollowsTheCpuWithDropoutOnAnyThreadCount) {
  Detector here = detector();
  Detector cpu = here.copy_to({Stream()});
  set_thread_count(3);
  const std::vector<double> losses = four_steps(here, true);
  set_thread_count(1);
  EXPECT_THAT(losses,
              testing::Pointwise(testing::DoubleNear(stream.is_cpu() ? 0 : 1e-4), four_steps(cpu, true)));
}

TEST_P(Training, MorePaddingChangesNoLossOrGradient) {
  const auto results = [&](Index room) {
    Detector padded = detector();
    FlowBatch batch = padded.new_batch(windows(room));
    batch.load(flows, std::span(samples).first(13));
    const Tensor loss = backpropagate(padded, batch, {});
    return concat({loss.view({1}), padded.parameters->gradients()});
  };
  const std::vector<float> tight = results(13).to_vector();
  EXPECT_TRUE(near(results(90), {tight.begin(), tight.end()}, 1e-5));
}

TEST_P(Training, ScoresDoNotDependOnTheBatchSize) {
  const Detector fresh = detector();
  const std::vector<float> together = score(fresh, 70, 70).probabilities;
  ASSERT_EQ(std::ssize(together), 70 * fresh.classes.size());
  EXPECT_TRUE(
      near(score(fresh, 70, 1).probabilities, std::vector<double>(together.begin(), together.end()), 1e-5));
}

TEST_P(Training, TheModelFileHoldsTheWholeDetector) {
  Detector trained = detector({{"code", "log-minmax"}});
  flows = trained.encode(table);
  four_steps(trained, true);
  trained.save(path("model"));
  const Detector loaded = Detector::load(path("model"), {stream});
  EXPECT_EQ(score(loaded, 40, 40).probabilities, score(trained, 40, 40).probabilities);
  EXPECT_EQ(loaded.verdict_classes().names, trained.verdict_classes().names);

  std::string bytes = io::read_file(path("model"));
  EXPECT_TRUE(fails_with([&] { Detector::load(save("cut", bytes.substr(0, bytes.size() - 9)), {stream}); },
                         path("cut")));
  bytes[bytes.find('1', bytes.find("weir_format"))] = '7';
  EXPECT_TRUE(fails_with([&] { Detector::load(save("newer", bytes), {stream}); }, "has format 7"));
}

TEST_P(Training, KeepsTheBestEpoch) {
  if (!stream.is_cpu()) GTEST_SKIP() << "the loop is the same on both devices";
  Detector trained = detector(
      {{"epochs", "6"}, {"batch", to_text(windows(32))}, {"learning_rate", "0.02"}, {"smote", "0.1"}});
  const Split split = split_flows(table, {}, RandomKey(1));
  const History history = train(trained, flows, split);
  EXPECT_LT(history.epochs.back().loss, history.epochs.front().loss);
  EXPECT_GT(history.flows, 6 * std::ssize(split.training));
  const Score kept = evaluate(trained, flows, split.validation, {}).metrics.accuracy;
  ASSERT_TRUE(kept.has_value());
  EXPECT_EQ(kept, history.epochs[history.best_epoch].validation.accuracy);
  for (const EpochRecord& epoch : history.epochs) EXPECT_GE(kept, epoch.validation.accuracy);
}

#ifdef WEIR_EMULATED
TEST_P(Training, ASteadyStepIsOneReplayWithNoAllocationCopyOrWait) {
  if (stream.is_cpu()) GTEST_SKIP() << "only the emulator counts";
  Detector trained = detector();
  TrainStep step(trained, flows, options(true));
  step.start(samples);
  step.run();
  step.run();
  const emulator::Counters before = emulator::counters();
  EXPECT_EQ(step.run(), step.capacity());
  const emulator::Counters after = emulator::counters();
  EXPECT_EQ(after.graph_launches, before.graph_launches + 1);
  EXPECT_EQ(after.launches, before.launches);
  EXPECT_EQ(after.allocations, before.allocations);
  EXPECT_EQ(after.host_copies, before.host_copies);
  EXPECT_EQ(after.waits, before.waits);
}

using LaunchBudget = SimulatedFlows;
TEST_F(LaunchBudget, HoldsForHgatLstmOnAnH100WhateverTheWindow) {
  const emulator::ScopedSettings h100({.card = emulator::Card::kH100, .dry_run = true});
  for (const auto& [windows, window] :
       {std::pair{16, 8}, {16, 32}, {256, 32}, {16, 128}, {4, 512}, {2, 1024}, {16, 1024}}) {
    Detector detector = make("hgat-lstm", {{"window", to_text(window)}}, Stream())
                            .copy_to({Stream(Device::kCuda), Precision::kBf16});
    const EncodedFlows flows = detector.encode(table);
    TrainStep step(detector, flows, {windows, 10, std::vector<float>(detector.classes.size(), 1)});
    step.start(samples);
    const Index before = emulator::counters().launches;
    step.run();
    const Index launches = emulator::counters().launches - before;
    RecordProperty(join(windows, "x", window), to_text(launches));
    EXPECT_THAT(launches, testing::AllOf(testing::Gt(0), testing::Le(250)))
        << windows << " windows of " << window;
  }
}
#endif

// A card without bf16 multiplies in fp32, so a sound GPU can be as far from the CPU's bf16 as fp32 is.
using FirstBatchCheck = SimulatedFlows;
TEST_F(FirstBatchCheck, AllowsForTheRoundingOfFullSizeModels) {
  if (kEmulated) GTEST_SKIP() << "the release build runs this";
  for (const std::string& name : model_names()) {
    const auto gradients = [&](Precision precision) {
      Detector detector = make(name, {}, Stream()).copy_to({Stream(), precision});
      FlowBatch batch = detector.new_batch(512 / detector.model->layout().window);
      batch.load(detector.encode(table), std::span(samples).first(512));
      return loss_and_gradients(detector, batch, {});
    };
    EXPECT_NO_THROW(
        require_agreement(gradients(Precision::kFp32), gradients(Precision::kBf16), Precision::kBf16))
        << name;
  }
}

TEST_P(Training, AGpuThatDisagreesWithTheCpuIsRefused) {
  if (stream.is_cpu()) GTEST_SKIP() << "the CPU is the judge";
  const auto check = [&](float error) {
    check_against_cpu(
        detector(), flows, std::span(samples).first(8), windows(8),
        [&](Detector& copy, const FlowBatch& batch) {
          return std::vector<Result>{
              {"the logits", (copy.placement.stream.is_cpu() ? 1 : 1 + error) * copy.model->logits(batch)}};
        });
  };
  check(0);
  EXPECT_TRUE(fails_with([&] { check(0.05F); }, "disagree on the first batch: the logits"));
  EXPECT_TRUE(fails_with([&] { check(NAN); }, "disagree on the first batch: the logits"));
}

}  // namespace
}  // namespace weir::test
