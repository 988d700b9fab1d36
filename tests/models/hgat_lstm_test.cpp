// HGAT-LSTM against stored outputs of its PyTorch peer. `bench/peers/make_oracle.py` writes them.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "autograd/ops.h"
#include "io/safetensors.h"
#include "models/recipe.h"
#include "tests/harness/devices.h"

namespace weir::test {
namespace {

class HgatLstmOracle : public DeviceTest {
 protected:
  HgatLstmOracle() {
    io::Settings::Values values = oracle.metadata();
    const Index numbers = std::stol(values.extract("numbers").mapped());
    values["lstm_dropout"] = values["head_dropout"] = "0";
    io::Settings settings(values);

    const auto narrow = [&](const std::string& name) {
      const std::vector<Index> wide = oracle.indices("flows." + name);
      return std::vector<std::int32_t>(wide.begin(), wide.end());
    };
    flows = {.rows = oracle.shape("flows.labels")[0],
             .numbers = numbers,
             .code_offsets = oracle.indices("code_offsets"),
             .positions = oracle.floats("flows.positions"),
             .sources = narrow("sources"),
             .destinations = narrow("destinations"),
             .bytes = oracle.floats("flows.bytes"),
             .durations = oracle.floats("flows.durations"),
             .protocols = narrow("protocols"),
             .classes = {{"benign", "a", "b", "c"}},
             .labels = narrow("labels")};

    model = read_recipe("hgat-lstm", settings)
                .build(parameters, {{stream, flows.code_offsets, numbers}, flows.classes.size()});
    parameters.allocate();
    for (const Parameter& parameter : parameters.all())
      parameter.value.upload(oracle.floats("weight." + parameter.name));
  }

  /// To 1e-4 of the stored tensor's largest entry.
  void expect_stored(const std::string& name, const Tensor& actual) const {
    const std::vector<float> stored = oracle.floats(name);
    const double largest = std::max(std::ranges::max(stored), -std::ranges::min(stored));
    EXPECT_TRUE(near(actual, {stored.begin(), stored.begin() + actual.count()}, 1e-4 * largest)) << name;
  }

  void expect_agreement(Index windows) {
    std::vector<Index> rows(flows.rows);
    std::iota(rows.begin(), rows.end(), 0);
    FlowBatch batch(stream, model->layout(), windows, flows.features());
    batch.load(flows, samples_of(rows));
    expect_stored("logits", model->logits(batch).row_range(0, flows.rows));

    Tape tape;
    parameters.watch(tape);
    const Tensor class_weights = floats({flows.classes.size()}, oracle.floats("class_weights"));
    const Tensor loss = model->loss(batch, [&](const Tensor& logits, const Tensor& labels) {
      return focal_loss(logits, labels, 2, class_weights);
    });
    tape.backward(loss);
    expect_stored("loss", loss);
    for (const Parameter& parameter : parameters.all())
      expect_stored("gradient." + parameter.name, parameter.gradient);
    EXPECT_EQ(std::ranges::count_if(oracle.names(),
                                    [](const std::string& name) { return name.starts_with("gradient."); }),
              std::ssize(parameters.all()));
  }

  io::SafetensorsFile oracle{WEIR_SOURCE_DIR "/tests/models/oracle/hgat_lstm.safetensors"};
  EncodedFlows flows;
  Parameters parameters{stream, Precision::kFp32, RandomKey(0)};
  std::unique_ptr<Model> model;
};
WEIR_ON_EACH_DEVICE(HgatLstmOracle);

TEST_P(HgatLstmOracle, MatchesPyTorch) { expect_agreement(3); }

TEST_P(HgatLstmOracle, MatchesItWithEmptyWindowsAdded) { expect_agreement(7); }

}  // namespace
}  // namespace weir::test
