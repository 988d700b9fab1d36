#pragma once

#include <numeric>
#include <sstream>

#include "io/read_flows.h"
#include "io/synth.h"
#include "models/scoring/scorer.h"
#include "tests/harness/devices.h"
#include "tests/harness/support.h"

namespace weir::test {

using Values = io::Settings::Values;

/// Stands in for a text encoder: six numbers that depend only on the text.
inline std::vector<float> hash_texts(std::span<const std::string> texts) {
  std::vector<float> embeddings;
  for (const std::string& text : texts) {
    for (Index i = 0; i < 6; ++i) embeddings.push_back(2 * RandomKey(0).fork(text).uniform(i) - 1);
  }
  return embeddings;
}

/// 600 simulated flows, and detectors for them.
class SimulatedFlows : public FolderTest {
 protected:
  SimulatedFlows() {
    std::ostringstream text;
    io::write_simulated_flows(text, {.flows = 600});
    table = io::read_flows(std::vector{save("flows.csv", text.str())}, {.identities = true});
    rows.resize(table.rows);
    std::iota(rows.begin(), rows.end(), 0);
    samples = samples_of(rows);
  }

  Detector make(const std::string& model, const Values& values, Stream stream) const {
    io::Settings settings(values);
    const Recipe recipe = read_recipe(model, settings);
    const Classes classes = Classes::for_training(table);
    std::optional<ClassTexts> texts;
    if (recipe.texts != Recipe::Texts::kUnused) {
      texts = describe_classes(classes, {}, false, hash_texts);
      texts->counts = classes.count_rows(table, rows);
    }
    return {recipe, Encoding::fit(table, rows, recipe.encoding), classes, {stream}, texts};
  }

  Scores score(const Detector& detector, Index count, Index expected_flows) const {
    return detector.model->new_scorer(detector, expected_flows)
        ->score(detector.encode(table), std::span(rows).first(count));
  }

  io::FlowTable table;
  std::vector<Index> rows;
  std::vector<Sample> samples;
};

}  // namespace weir::test
