// Each model against stored results of its PyTorch peer. `bench/peers/make_oracle.py` writes them.

#include <algorithm>
#include <numeric>

#include "autograd/ops.h"
#include "io/safetensors.h"
#include "models/scoring/scorer.h"
#include "tests/harness/devices.h"

namespace weir::test {
namespace {

Classes numbered_classes(Index count) {
  Classes classes{{io::kBenign}};
  while (classes.size() < count) classes.names.push_back(to_text(classes.size()));
  return classes;
}

EncodedFlows stored_flows(const io::SafetensorsFile& file) {
  const auto narrow = [&](const std::string& name) {
    const std::vector<Index> wide = file.indices("flows." + name);
    return std::vector<std::int32_t>(wide.begin(), wide.end());
  };
  return {.rows = file.shape("flows.labels")[0],
          .numbers = std::stol(file.metadata().at("numbers")),
          .code_offsets = file.indices("code_offsets"),
          .positions = file.floats("flows.positions"),
          .sources = narrow("sources"),
          .destinations = narrow("destinations"),
          .bytes = file.floats("flows.bytes"),
          .durations = file.floats("flows.durations"),
          .protocols = narrow("protocols"),
          .classes = numbered_classes(file.shape("probabilities")[1]),
          .labels = narrow("labels")};
}

/// The stored flows are already encoded, so any encoding with their code's widths will do.
Encoding encoding_for(const EncodedFlows& flows, std::span<const Index> rows) {
  io::FlowTable table{.rows = flows.rows};
  for (Index feature = 0; feature < flows.features(); ++feature) {
    const Index width = flows.code_offsets[feature + 1] - flows.code_offsets[feature];
    if (feature < flows.numbers) {
      io::NumberColumn& column = table.numbers.emplace_back();
      for (const Index row : rows) column.values.push_back(static_cast<float>(row % (width + 1)));
    } else {
      io::CategoryColumn& column = table.categories.emplace_back();
      for (const Index row : rows) column.codes.push_back(static_cast<std::int32_t>(row % (width - 1)));
      for (Index value = 0; value < width - 1; ++value) column.values.push_back(to_text(value));
    }
  }
  return Encoding::fit(table, rows);
}

Detector stored_detector(const io::SafetensorsFile& file, const Encoding& encoding, const Classes& classes,
                         Stream stream) {
  io::Settings::Values values = file.metadata();
  const std::string model = values.extract("model").mapped();
  values.erase("numbers");
  io::Settings settings(values);
  const Recipe recipe = read_recipe(model, settings);

  std::optional<ClassTexts> texts;
  if (recipe.texts != Recipe::Texts::kUnused) {
    const Index prompts = file.shape("texts")[0];
    texts = {numbered_classes(prompts - 1), std::vector<std::string>(prompts), file.floats("texts")};
  }
  Detector detector(recipe, encoding, classes, {stream}, texts);
  for (const Parameter& parameter : detector.parameters->all())
    parameter.value.upload(file.floats("weight." + parameter.name));
  return detector;
}

/// To 1e-4 of the stored tensor's largest entry.
void expect_stored(const io::SafetensorsFile& file, const std::string& name, std::span<const float> actual) {
  const std::vector<float> stored = file.floats(name);
  const double largest = std::max(std::ranges::max(stored), -std::ranges::min(stored));
  EXPECT_TRUE(near(actual, std::vector<double>(stored.begin(), stored.end()), 1e-4 * largest)) << name;
}

void expect_loss_and_gradients(const io::SafetensorsFile& file, Detector& detector, const FlowBatch& batch) {
  // A file with updated statistics is of a training step. The others leave dropout off.
  const auto is_updated = [](const std::string& name) { return name.starts_with("updated."); };
  detector.parameters->training = std::ranges::any_of(file.names(), is_updated);
  Tape tape;
  detector.parameters->watch(tape);
  const Tensor loss = detector.model->loss(batch, [&](const Tensor& logits, const Tensor& labels) {
    return focal_loss(logits, labels, 2,
                      Tensor::from(logits.stream(), {logits.columns()}, file.floats("class_weights")));
  });
  tape.backward(loss);
  expect_stored(file, "loss", loss.to_vector());
  for (const Parameter& parameter : detector.parameters->all()) {
    expect_stored(file, "gradient." + parameter.name, parameter.gradient.to_vector());
    if (parameter.name.find(".running_") != std::string::npos)
      expect_stored(file, "updated." + parameter.name, parameter.value.to_vector());
  }
  const auto is_gradient = [](const std::string& name) { return name.starts_with("gradient."); };
  EXPECT_EQ(std::ranges::count_if(file.names(), is_gradient), std::ssize(detector.parameters->all()));
}

void expect_agreement(const std::string& name, Stream stream) {
  const io::SafetensorsFile file(join(WEIR_SOURCE_DIR "/tests/models/oracle/", name, ".safetensors"));
  const EncodedFlows flows = stored_flows(file);
  std::vector<Index> rows(flows.rows);
  std::iota(rows.begin(), rows.end(), 0);
  const Encoding encoding = encoding_for(flows, rows);
  ASSERT_EQ(encoding.code_offsets(), flows.code_offsets);
  Detector detector = stored_detector(file, encoding, flows.classes, stream);

  const Scores scores = detector.model->new_scorer(detector, flows.rows)->score(flows, rows);
  expect_stored(file, "probabilities", scores.probabilities);
  EXPECT_EQ(scores.verdicts, file.indices("verdicts"));

  for (const Index empty_windows : {0, 5}) {
    SCOPED_TRACE(join("with ", empty_windows, " empty windows"));
    FlowBatch batch =
        detector.new_batch(ceil_div(flows.rows, detector.model->layout().window) + empty_windows);
    batch.load(flows, samples_of(rows));
    Detector fresh = detector.copy_to({stream});
    expect_stored(file, "logits", fresh.model->logits(batch).row_range(0, flows.rows).to_vector());
    expect_loss_and_gradients(file, fresh, batch);
  }
}

class Oracle : public DeviceTest {};
WEIR_ON_EACH_DEVICE(Oracle);

TEST_P(Oracle, HgatLstmMatchesPyTorch) { expect_agreement("hgat_lstm", stream); }

TEST_P(Oracle, TriFusionWithTheMeanMatchesPyTorch) { expect_agreement("trifusion_mean", stream); }

TEST_P(Oracle, TriFusionWithTheMaximumMatchesPyTorch) { expect_agreement("trifusion_max", stream); }

TEST_P(Oracle, TheBaselinesOverWindowsMatchPyTorch) {
  for (const char* name :
       {"cnn-lstm", "bilstm-attention", "transformer", "gcn-lstm", "graphsage-lstm", "gat-gru"}) {
    SCOPED_TRACE(name);
    expect_agreement(name, stream);
  }
}

TEST_P(Oracle, TheBaselinesOverFlowsMatchPyTorch) {
  for (const char* name :
       {"mlp", "tabnet", "gcn", "gin", "gat", "graphsage", "e-graphsage", "anomal-e", "graphclip"}) {
    SCOPED_TRACE(name);
    expect_agreement(name, stream);
  }
}

}  // namespace
}  // namespace weir::test
