// Whole runs: from a baseline, from an earlier run, and through faults.

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "io/files.h"
#include "io/text.h"
#include "models/training/adapt.h"
#include "models/training/checkpoints.h"
#include "models/training/train_run.h"
#include "tests/models/small_models.h"

namespace weir::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

bool is_benign(std::string_view line) { return line.ends_with(io::kBenign); }
std::string unchanged(std::string_view line) { return std::string(line); }
std::string without_label(std::string_view line) {
  return join(line.substr(0, line.rfind(',', line.rfind(',') - 1)), ",,");
}

class Runs : public SimulatedFlows {
 protected:
  /// Simulated flows, each as `edit` gives it; an empty line drops it.
  std::string flows(const char* name, std::uint64_t seed,
                    const std::function<std::string(std::string_view)>& edit) {
    std::ostringstream simulated;
    io::write_simulated_flows(simulated, {.flows = 600, .seed = seed});
    const std::string all = simulated.str();
    std::string text;
    for (const std::string_view line : io::split(all, '\n')) {
      const std::string kept = text.empty() || line.empty() ? std::string(line) : edit(line);
      if (!kept.empty()) text += kept + "\n";
    }
    return save(name, text);
  }

  std::string quiet(const char* name, std::uint64_t seed) {
    return flows(name, seed, [](std::string_view line) { return std::string(is_benign(line) ? line : ""); });
  }

  /// Three epochs of four steps.
  RunPlan plan(const char* out) const {
    RunPlan plan;
    plan.model = "mlp";
    plan.settings = {{"width", "16"}, {"epochs", "3"}, {"batch", "4"}, {"test_share", "0"}};
    plan.settings.emplace("learning_rate", "0.01");
    plan.data = {path("flows.csv")};
    plan.folder = path(out);
    return plan;
  }

  static std::optional<RunResult> run(const RunPlan& plan, const ProgressListener& listener = {}) {
    return train_run(plan, [](std::string_view) {}, listener);
  }

  static std::string model_of(const RunPlan& plan) { return io::read_file(plan.folder / kModelFile); }

  static auto throws_with(const auto&... words) { return ThrowsMessage<Error>(AllOf(HasSubstr(words)...)); }

  static ProgressListener after_six_steps(const std::function<void()>& fault) {
    return [fault](const Progress& progress) {
      if (progress.history.steps == 6) fault();
    };
  }

  double binary_f1(const RunPlan& plan) const {
    const std::vector<std::string> data{path("flows.csv")};
    return evaluate_run(plan.folder, data, RunOptions(), [](std::string_view) {})
        .metrics.binary.macro_f1.value_or(0);
  }
};

TEST_F(Runs, ABaselineTakesThePlaceOfLabels) {
  RunPlan labelled = plan("labelled");
  labelled.baseline = {quiet("quiet.csv", 1)};
  labelled.data = {flows("mixed.csv", 2, unchanged)};
  const Contrast contrast = run(labelled).value().contrast.value();
  EXPECT_EQ(contrast.flows, 600);
  EXPECT_GT(binary_f1(labelled), 0.85);

  RunPlan unlabelled = labelled;
  unlabelled.folder = path("unlabelled");
  unlabelled.data = {flows("bare.csv", 2, without_label)};
  run(unlabelled);
  EXPECT_TRUE(model_of(labelled) == model_of(unlabelled));
}

TEST_F(Runs, TwoQuietPeriodsHaveNothingToSeparate) {
  RunPlan calm = plan("calm");
  calm.baseline = {quiet("monday.csv", 1)};
  calm.data = {quiet("tuesday.csv", 2)};
  EXPECT_THAT([&] { run(calm); }, throws_with("tuesday.csv: found nothing to separate"));
  EXPECT_FALSE(fs::exists(calm.folder));
}

TEST_F(Runs, FineTuningAddsClassesFromPartlyLabelledFlows) {
  RunPlan first = plan("first");
  first.settings["epochs"] = to_text(10);
  first.data = {flows("vague.csv", 1, [](std::string_view line) {
    return is_benign(line) ? std::string(line) : join(line.substr(0, line.rfind(',')), ",zzz");
  })};
  run(first);
  RunPlan tuned = plan("tuned");
  tuned.from = first.folder;
  tuned.settings = {};
  Index count = 0;
  tuned.data = {flows("few.csv", 2, [&](std::string_view line) {
    return count++ % 3 == 0 ? std::string(line) : without_label(line);
  })};
  const RunResult result = run(tuned).value();
  EXPECT_THAT(result.notes, testing::Contains(HasSubstr("only the 200 labelled flows of 600")));
  EXPECT_THAT(result.notes, testing::Contains(HasSubstr("lack: zzz")));
  EXPECT_EQ(result.recipe.settings.at("width"), "16");
  EXPECT_GT(binary_f1(tuned), 0.9);

  tuned.folder = path("still");
  tuned.settings = {{"learning_rate", "0"}, {"epochs", "1"}};
  run(tuned);
  const Detector before = open_run(first.folder, RunOptions());
  const Detector after = open_run(tuned.folder, RunOptions());
  ASSERT_GT(after.classes.size(), 2);
  EXPECT_EQ(after.classes.names[1], "zzz");
  EXPECT_EQ(after.encoding.to_json(), before.encoding.to_json());
  for (std::size_t i = 0; i < before.parameters->all().size(); ++i) {
    const std::vector<float> kept = before.parameters->all()[i].value.to_vector();
    EXPECT_TRUE(std::equal(kept.begin(), kept.end(), after.parameters->all()[i].value.to_vector().begin()));
  }

  tuned.folder = path("foreign");
  const std::vector<std::string> usual =
      std::exchange(tuned.data, {flows("reversed.csv", 2, [](std::string_view line) {
                      const std::string bare = without_label(line);
                      return bare.substr(0, bare.size() - 1) + (is_benign(line) ? "1,zzz" : "0,benign");
                    })});
  EXPECT_THAT(run(tuned).value().notes, testing::Contains(HasSubstr("learnt anew")));
  EXPECT_NE(open_run(tuned.folder, RunOptions()).encoding.to_json(), before.encoding.to_json());

  tuned.data = usual;
  tuned.folder = path("refused");
  tuned.settings = {{"width", "8"}};
  EXPECT_THAT([&] { run(tuned); }, throws_with("width=16"));
  tuned.settings = {{"code", "minmax"}};
  EXPECT_THAT([&] { run(tuned); }, throws_with("code=quantile"));
  tuned.model = "gcn";
  EXPECT_THAT([&] { run(tuned); }, throws_with("a model of mlp"));
}

TEST_F(Runs, FineTuningKeepsPromptsAndEmbedsOnlyNewOnes) {
  const ClassTexts before =
      describe_classes({{"benign", "dos"}}, {{"dos", "A flood."}, {"mining", "Coins."}}, false, hash_texts);
  const ClassTexts same = inherit_texts(before, {{"benign", "dos", "mining"}}, {}, false, {});
  EXPECT_EQ(same.prompts[1], "A flood.");
  EXPECT_EQ(same.prompts[2], "Coins.");
  EXPECT_EQ(same.embeddings, hash_texts(same.prompts));
  const ClassTexts more = inherit_texts(before, {{"benign", "dos", "odd"}}, {}, false, hash_texts);
  EXPECT_EQ(more.classes.size(), before.classes.size() + 1);
  EXPECT_EQ(more.embeddings, hash_texts(more.prompts));
}

TEST_F(Runs, AFaultLeavesAModelAndResumingGivesTheSameBytes) {
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const auto fill_disk = [&] {
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit little{1000, usual.rlim_max};
    setrlimit(RLIMIT_FSIZE, &little);
  };
  for (const Device device : devices()) {
    const Stream stream(device);
    struct Fault {
      const char* words;
      std::function<void()> cause;
      std::optional<Index> save_seconds;
    };
    const Fault faults[] = {{"out of memory on the", [&] { Tensor::empty(stream, {Index{1} << 50U}); }, 0},
                            {"stopped and saved after step 6", [] { std::raise(SIGINT); }},
                            {"stopped and saved after step 6", [] { std::raise(SIGTERM); }},
                            {"out of memory", [] { throw std::bad_alloc(); }},
                            {"checkpoint.safetensors: cannot write", fill_disk, 0}};
    RunPlan unbroken = plan("unbroken");
    unbroken.placement.stream = stream;
    run(unbroken);
    // A GPU takes only its own failed allocation and one signal. The others do not depend on the device.
    for (const Fault& fault : std::span(faults).first(stream.is_cpu() ? std::size(faults) : 2)) {
      if (kSanitized && &fault == faults) continue;  // a sanitizer stops the program first
      RunPlan broken = unbroken;
      broken.folder = path("broken");
      broken.save_seconds = fault.save_seconds;
      EXPECT_THAT([&] { run(broken, after_six_steps(fault.cause)); },
                  throws_with(fault.words, "the last good model is"));
      setrlimit(RLIMIT_FSIZE, &usual);
      EXPECT_GT(binary_f1(broken), 0.5) << fault.words;

      broken.resume = true;
      EXPECT_EQ(run(broken).value().history.steps, 12);
      EXPECT_TRUE(model_of(broken) == model_of(unbroken)) << fault.words;
      EXPECT_EQ(fs::remove_all(broken.folder), 6) << "the folder and a finished run's five files";
    }
    fs::remove_all(unbroken.folder);
  }
}

TEST_F(Runs, ALossThatIsNotANumberLeavesTheLastGoodModel) {
  for (const std::optional<Index> seconds : {std::optional<Index>(), std::optional<Index>(0)}) {
    Detector detector = make("mlp", plan("run").settings, Stream());
    const RunFolder folder(path(seconds ? "often" : "never"));
    Checkpoints checkpoints(folder, seconds);
    const Tensor& weights = detector.parameters->values();
    std::vector<float> good;
    const auto spoil = [&](const Progress& progress) {
      if (progress.epoch_ended) good = weights.to_vector();
      if (progress.history.steps == 7) weights.upload(std::vector<float>(weights.count(), NAN));
    };
    EXPECT_THAT([&] { train(detector, detector.encode(table), {rows}, spoil, &checkpoints); },
                throws_with("the loss is not a number in epoch 2"));
    EXPECT_EQ(Detector::load(folder / kModelFile, {Stream()}).parameters->values().to_vector(), good);
  }
}

TEST_F(Runs, ResumingNamesWhatHasChanged) {
  RunPlan started = plan("run");
  EXPECT_THAT([&] { run(started, after_six_steps([] { std::raise(SIGINT); })); }, throws_with("--resume"));
  EXPECT_THAT([&] { run(started); }, throws_with("already exists", "--resume"));
  started.resume = true;
  RunPlan other = started;
  other.settings.emplace("seed", "4");
  EXPECT_THAT([&] { run(other); }, ThrowsMessage<Error>(testing::EndsWith(": seed (0 then, 4 now)")));
  other = started;
  other.data = {flows("other.csv", 1, unchanged)};
  EXPECT_THAT([&] { run(other); }, ThrowsMessage<Error>(testing::EndsWith(": the data")));
  EXPECT_TRUE(run(started));
  EXPECT_FALSE(run(started)) << "it has finished";
}

TEST_F(Runs, TwoRunsCannotWriteOneFolder) {
  RunPlan both = plan("run");
  both.resume = true;
  bool tried = false;
  const auto start_another = [&] {
    tried = true;
    EXPECT_THAT([&] { run(both); }, throws_with("another run is writing this folder"));
  };
  EXPECT_TRUE(run(both, after_six_steps(start_another)));
  EXPECT_TRUE(tried);
}

}  // namespace
}  // namespace weir::test
