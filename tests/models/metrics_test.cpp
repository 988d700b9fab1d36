#include "models/training/metrics.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/error.h"
#include "engine/random.h"

namespace weir {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;

Metrics score(const std::vector<Index>& truth, const std::vector<Index>& predicted,
              const std::vector<std::string>& names, const std::vector<float>& probabilities = {}) {
  return compute_metrics({truth, predicted, names, probabilities});
}

auto is(double value) { return Optional(DoubleEq(value)); }

/// The model knows benign, dos and probe. No flow is or is called probe, worm is new, and one has no label.
Metrics example() {
  return score({0, 0, 0, 0, 1, 1, 1, 3, 3, kNone}, {0, 0, 0, 1, 1, 1, 0, 1, 0, 2},
               {"benign", "dos", "probe", "worm"});
}

TEST(Metrics, MatchAWorkedExample) {
  const Metrics metrics = example();
  EXPECT_EQ(metrics.flows, 9);
  EXPECT_THAT(metrics.confusion, ElementsAre(3, 1, 0, 0, 1, 2, 0, 0, 0, 0, 0, 0, 1, 1, 0, 0));
  EXPECT_THAT(metrics.accuracy, is(5.0 / 9));
  EXPECT_EQ(metrics.classes[1].support, 3);
  EXPECT_THAT(metrics.classes[1].precision, is(2.0 / 4));
  EXPECT_THAT(metrics.classes[1].recall, is(2.0 / 3));
  EXPECT_THAT(metrics.classes[1].f1, is(4.0 / 7));
  EXPECT_THAT(metrics.classes[1].specificity, is(4.0 / 6));
  EXPECT_THAT(metrics.macro_precision, is((3.0 / 5 + 2.0 / 4 + 0) / 3));
  EXPECT_THAT(metrics.macro_recall, is((3.0 / 4 + 2.0 / 3 + 0) / 3));
  EXPECT_THAT(metrics.macro_f1, is((6.0 / 9 + 4.0 / 7 + 0) / 3));
  EXPECT_THAT(metrics.false_positive_rate, is(1.0 / 4));
  EXPECT_THAT(metrics.binary.accuracy, is(6.0 / 9));
  EXPECT_THAT(metrics.binary.macro_f1, is((6.0 / 9 + 6.0 / 9) / 2));
}

TEST(Metrics, AucsEqualACountOverAllPairs) {
  const RandomKey key(1);
  constexpr Index kRows = 200;
  constexpr Index kKnown = 3;
  std::vector<Index> truth(kRows);
  std::vector<float> probabilities(kRows * kKnown);
  for (Index row = 0; row < kRows; ++row) {
    truth[row] = key.fork("truth").below(kKnown + 2, row) - 1;
    for (Index label = 0; label < kKnown; ++label) {  // eighths, so many tie
      probabilities[row * kKnown + label] =
          (key.fork(label).below(6, row) + 2 * (truth[row] == label)) / 8.0F;
    }
  }
  const auto count_pairs = [&](const auto& positive, const auto& value) {
    double wins = 0;
    double pairs = 0;
    for (Index a = 0; a < kRows; ++a) {
      for (Index b = 0; b < kRows; ++b) {
        if (truth[a] == kNone || truth[b] == kNone || !positive(a) || positive(b)) continue;
        wins += (value(a) > value(b)) + 0.5 * (value(a) == value(b));
        ++pairs;
      }
    }
    return wins / pairs;
  };

  const Metrics metrics = score(truth, std::vector<Index>(kRows), {"benign", "a", "b", "new"}, probabilities);
  for (Index label = 0; label < kKnown; ++label) {
    EXPECT_THAT(metrics.classes[label].roc_auc,
                is(count_pairs([&](Index row) { return truth[row] == label; },
                               [&](Index row) { return probabilities[row * kKnown + label]; })));
  }
  EXPECT_FALSE(metrics.classes[kKnown].roc_auc);
  EXPECT_THAT(metrics.binary.roc_auc,
              is(count_pairs([&](Index row) { return truth[row] != 0; },
                             [&](Index row) { return 1 - probabilities[row * kKnown]; })));
}

TEST(Metrics, NeedNoBenignClass) {
  const Metrics attacks = score({0, 1}, {0, 0}, {"dos", "probe"}, {0.9F, 0.1F, 0.6F, 0.4F});
  EXPECT_FALSE(attacks.false_positive_rate);
  EXPECT_FALSE(attacks.binary.roc_auc);
  EXPECT_THAT(attacks.binary.accuracy, is(1));
  EXPECT_THAT(attacks.classes[1].roc_auc, is(1));

  EXPECT_THAT(score({0, 2}, {0, 1}, {"dos", "probe", "benign"}).false_positive_rate, is(1));
}

TEST(Metrics, PrintUndefinedScoresAsNull) {
  const auto json = nlohmann::json::parse(to_json(example()));
  EXPECT_EQ(json.at("flows").get<Index>(), 9);
  EXPECT_DOUBLE_EQ(json.at("false_positive_rate").get<double>(), 0.25);
  EXPECT_DOUBLE_EQ(json.at("binary").at("accuracy").get<double>(), 6.0 / 9);
  EXPECT_EQ(json.at("classes").at("worm").dump(),
            R"({"f1":0.0,"precision":null,"recall":0.0,"roc_auc":null,"specificity":1.0,"support":2})");
  EXPECT_EQ(json.at("confusion").at(3).dump(), R"({"class":"worm","predicted":[1,1,0,0]})");

  const auto empty = nlohmann::json::parse(to_json(score({}, {}, {"benign", "dos"})));
  EXPECT_TRUE(empty.at("accuracy").is_null());
  EXPECT_TRUE(empty.at("macro_f1").is_null());
}

TEST(Metrics, PrintATable) {
  const std::string table = to_table(example());
  EXPECT_THAT(table, HasSubstr("9 flows: accuracy 55.56%, macro-F1 0.4127, false alarms 25.00%\n"));
  EXPECT_THAT(table, HasSubstr("\nworm            2          -      0.00%     0.0000          -\n"));
}

TEST(Metrics, RefuseBrokenVerdicts) {
  EXPECT_THROW(score({0, 1}, {0}, {"benign", "dos"}), Error);
  EXPECT_THROW(score({0, 1}, {0, 2}, {"benign", "dos"}), Error);
  EXPECT_THROW(score({0, 1}, {0, 1}, {"benign", "dos"}, {1, 0, 0}), Error);
  EXPECT_THROW(score({0, 1}, {0, 1}, {"benign", "dos"}, {1, 0, NAN, 1}), Error);
}

}  // namespace
}  // namespace weir
