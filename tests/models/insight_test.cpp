// What a report shows beyond the scores.

#include <algorithm>
#include <cmath>

#include "models/insight/insights.h"
#include "models/scoring/evaluation.h"
#include "models/training/trainer.h"
#include "tests/models/random_flows.h"
#include "tests/models/small_models.h"

namespace weir::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

bool all_finite(const PlanePoints& points) {
  const auto finite = [](float value) { return std::isfinite(value); };
  return std::ranges::all_of(points.x, finite) && std::ranges::all_of(points.y, finite);
}

TEST(Tsne, KeepsClustersApartAtAnyScaleAndThreadCount) {
  constexpr Index kCount = 150;
  for (const float scale : {1e-3F, 1e3F}) {
    std::vector<float> rows(kCount * 10);
    for (Index i = 0; i < std::ssize(rows); ++i)
      rows[i] = scale * (RandomKey(2).uniform(i) + (i % 10 == i / 10 % 3 ? 3 : 0));
    set_thread_count(3);
    const PlanePoints points = tsne(rows, kCount, RandomKey(0));
    set_thread_count(1);
    EXPECT_EQ(points.x, tsne(rows, kCount, RandomKey(0)).x);
    ASSERT_TRUE(all_finite(points));
    for (Index i = 0; i < kCount; ++i) {
      Rows nearest = range(0, kCount);
      std::ranges::sort(nearest, {}, [&](Index j) {
        return std::hypot(points.x[i] - points.x[j], points.y[i] - points.y[j]);
      });
      EXPECT_TRUE(std::all_of(nearest.begin(), nearest.begin() + 30, [&](Index j) { return j % 3 == i % 3; }))
          << i;
    }
  }
}

TEST(Tsne, TakesEqualRowsAndVeryFew) {
  for (const Index count : {0, 1, 2, 3, 70}) {
    const PlanePoints points = tsne(std::vector<float>(count * 2, 5), count, RandomKey(0));
    EXPECT_EQ(std::ssize(points.x), count);
    EXPECT_TRUE(all_finite(points)) << count;
  }
}

TEST(Curves, TiesMoveTogetherAndTinyScoresStayApart) {
  const EncodedFlows flows{.rows = 6, .labels = {0, 0, 1, 0, 1, kNone}};
  const std::vector<ClassCurve> curves = class_curves(
      flows, range(0, 6),
      {.probabilities = {1, 0, 0, 0.5, 0, 0, 0.5, 0, 0, 1e-20F, 0, 0, 1e-21F, 0, 0, 0.9F, 0, 0}});
  ASSERT_EQ(curves.size(), 2);  // no flow has the third class
  EXPECT_THAT(curves[0].recall, ElementsAre(1.0 / 3, 2.0 / 3, 1, 1));
  EXPECT_THAT(curves[0].false_positive_rate, ElementsAre(0, 0.5, 0.5, 1));
  EXPECT_THAT(curves[0].precision, ElementsAre(1, 2.0 / 3, 0.75, 0.6));
  EXPECT_THAT(curves[1].precision, ElementsAre(0.4));
}

TEST(Guess, NamesTheLargerClassOrTheLargerSide) {
  const std::vector<std::string> names{"benign", "dos", "probe", "absent"};
  const Rows truth{0, 0, 0, 0, 1, 1, 1, 2, 2, 2};
  const Metrics guess = larger_class_guess(compute_metrics({truth, truth, names}));
  const Metrics benign = compute_metrics({truth, Rows(10, 0), names});
  const Metrics attack = compute_metrics({truth, Rows(10, 1), names});
  EXPECT_EQ(guess.accuracy, 0.4);
  EXPECT_EQ(guess.macro_f1, benign.macro_f1);
  EXPECT_EQ(guess.binary.accuracy, 0.6);
  EXPECT_EQ(guess.binary.macro_f1, attack.binary.macro_f1);
  EXPECT_EQ(guess.false_positive_rate, 0);
}

class Inside : public SimulatedFlows {
 protected:
  Insights look(const Detector& detector, const Rows& scored) const {
    const EncodedFlows flows = detector.encode(table);
    return look_into(detector, flows, scored, score_rows(detector, flows, scored));
  }
};

TEST_F(Inside, TheFeatureThatDecidesComesFirst) {
  table = random_table({300, 300});
  for (Index row = 0; row < table.rows; ++row)
    table.labels.codes[row] = table.numbers[1].values[row] > 0 ? 1 : 0;
  Detector detector =
      make("mlp", {{"width", "16"}, {"epochs", "10"}, {"batch", "1"}, {"learning_rate", "0.02"}}, Stream());
  train(detector, detector.encode(table), {range(0, 400), range(400, 500)});
  const Insights insights = look(detector, range(500, 600));
  ASSERT_EQ(insights.importances.size(), 3);
  EXPECT_EQ(insights.importances[0].name, "rate");
  EXPECT_GT(insights.importances[0].fall, 0.3);
  EXPECT_THAT(insights.importances[1].fall, DoubleNear(0, 0.1));
  EXPECT_TRUE(insights.attention.weights.empty());
}

TEST_F(Inside, ARareClassIsOnTheMapOfManyFlows) {
  table = random_table({3000, 3000, 2});
  rows = range(0, table.rows);
  const Insights insights = look(make("mlp", {{"width", "4"}}, Stream()), rows);
  EXPECT_EQ(insights.map.labels.size(), 768);
  EXPECT_EQ(std::ranges::count(insights.map.labels, 2), 2);
  EXPECT_EQ(insights.importance_flows, 1024);
}

TEST_F(Inside, EveryModelGivesAMapAndAttentionSumsToOne) {
  table = random_table({20, 15, 6});
  rows = range(0, table.rows);
  for (const std::string& model : model_names()) {
    io::Settings defaults;
    Values small{
        {"window", "8"}, {"width", "8"}, {"lstm_width", "4"}, {"graph_width3", "8"}, {"cross_heads", "1"}};
    std::erase_if(small, [known = read_recipe(model, defaults).settings](const auto& one) {
      return !known.contains(one.first);
    });
    const Insights insights = look(make(model, small, Stream()), rows);
    EXPECT_EQ(insights.map.labels.size(), rows.size()) << model;
    EXPECT_EQ(insights.map.embeddings.x.size(), rows.size()) << model;
    EXPECT_TRUE(all_finite(insights.map.embeddings)) << model;
    if (model != "hgat-lstm") continue;
    EXPECT_THAT(insights.attention.labels, ElementsAre(0, 0, 0, 0, 1, 1, 1, 1));
    EXPECT_NEAR(std::accumulate(insights.attention.weights.begin(), insights.attention.weights.end(), 0.0), 1,
                1e-5);
  }
}

}  // namespace
}  // namespace weir::test
