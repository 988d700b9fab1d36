// TriFusion's scoring, verdicts and prompts.

#include <algorithm>
#include <cmath>
#include <set>

#include "io/flows/layout.h"
#include "models/features/flow_keys.h"
#include "models/trifusion/running_scorer.h"
#include "models/trifusion/whole_graph_scorer.h"
#include "tests/models/small_models.h"

namespace weir::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// The largest difference between two results, or NaN if either holds one.
float largest_gap(const std::vector<float>& a, const std::vector<float>& b) {
  if (a.size() != b.size()) return NAN;
  float largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const float gap = std::abs(a[i] - b[i]);
    if (std::isnan(gap)) return NAN;
    largest = std::max(largest, gap);
  }
  return largest;
}

class TriFusionScoring : public SimulatedFlows, public testing::WithParamInterface<Device> {
 protected:
  Detector detector(Values values) const {
    values.merge(Values{{"width", "6"}, {"sampled_neighbours", "2"}, {"categories", "3"}});
    return make("trifusion", values, Stream(GetParam()));
  }

  static const TriFusion& model(const Detector& of) { return dynamic_cast<const TriFusion&>(*of.model); }

  /// Of the trained classes, from one batch that holds the whole graph.
  std::vector<double> one_pass(const Detector& of, Index count) const {
    FlowBatch batch = of.new_batch(count);
    batch.load(of.encode(table), std::span(samples).first(count));
    const std::vector<float> values =
        slice(softmax(of.model->logits(batch)), -1, 0, of.classes.size()).to_vector();
    return {values.begin(), values.end()};
  }
};
WEIR_ON_EACH_DEVICE(TriFusionScoring);

TEST_P(TriFusionScoring, PartsGiveTheScoresOfOneWholePass) {
  constexpr Index kFlows = 150;
  for (Index row = 0; row < kFlows; row += 3) {  // one pair that spans several parts
    table.sources[row] = table.sources[0];
    table.destinations[row] = table.destinations[0];
  }
  for (const char* aggregator : {"mean", "max", "lstm"}) {
    const Detector nearest = detector({{"aggregator", aggregator}, {"rule", "nearest"}});
    const std::vector<double> expected = one_pass(nearest, kFlows);
    for (const Index part_size : {Index{19}, kFlows}) {
      const Scores scores = WholeGraphScorer(nearest, model(nearest), part_size)
                                .score(nearest.encode(table), std::span(rows).first(kFlows));
      EXPECT_TRUE(near(scores.probabilities, expected, 1e-5)) << aggregator << " in parts of " << part_size;
    }
  }
}

TEST_P(TriFusionScoring, WithoutAGraphFilesAndStreamsScoreEachFlowAlone) {
  const Detector alone = detector({{"use_graph", "false"}, {"rule", "nearest"}});
  const std::vector<double> expected = one_pass(alone, 250);
  EXPECT_TRUE(near(score(alone, 250, 250).probabilities, expected, 1e-5));
  const Scores streamed =
      alone.model->new_stream_scorer(alone)->score(alone.encode(table), std::span(rows).first(250));
  EXPECT_TRUE(near(streamed.probabilities, expected, 1e-5));
}

TEST_P(TriFusionScoring, AStreamsNeighboursAreTheEarlierFlowsHoweverItIsCut) {
  constexpr Index kFlows = 90;
  std::vector<Index> senders;
  std::vector<Index> receivers;
  for (Index flow = 0; flow < kFlows; ++flow) {
    table.sources[flow] %= 7;  // so that pairs repeat, and hosts are on both sides
    table.destinations[flow] %= 5;
    for (Index earlier = 0; earlier < flow; ++earlier) {
      if (table.sources[earlier] != table.sources[flow] &&
          table.destinations[earlier] != table.destinations[flow])
        continue;
      senders.push_back(earlier);
      receivers.push_back(flow);
    }
  }
  const Stream stream(GetParam());
  const Graph listed = Graph::from_edges(stream, kFlows, senders, receivers);
  for (const char* aggregator : {"mean", "max"}) {
    const Detector fresh = detector({{"aggregator", aggregator}, {"width", "40"}});
    const TriFusion& network = model(fresh);
    const EncodedFlows flows = fresh.encode(table);
    const Tensor code = network.code(Tensor::from(
        stream, {kFlows, flows.features()}, std::span(flows.positions).first(kFlows * flows.features())));
    Tensor x = code;
    for (const SageConv& layer : network.graph_layers())
      x = layer.update(x, aggregate(x, listed, layer.reduce()));
    const std::vector<float> expected =
        slice(softmax(network.verdict_logits(network.similarities(code, x, network.anchors()))), -1, 0,
              fresh.classes.size())
            .to_vector();

    const std::unique_ptr<Scorer> scorer = network.new_stream_scorer(fresh);
    std::vector<float> actual;
    for (const auto& [first, count] : {std::pair{0, 1}, {1, 30}, {31, 59}}) {
      const Scores scores = scorer->score(flows, std::span(rows).subspan(first, count));
      actual.insert(actual.end(), scores.probabilities.begin(), scores.probabilities.end());
    }
    EXPECT_TRUE(near(actual, std::vector<double>(expected.begin(), expected.end()), 1e-5)) << aggregator;
  }
}

TEST_P(TriFusionScoring, AForgottenHostStartsAfresh) {
  for (std::int32_t flow = 0; flow < 5; ++flow) {  // only the last has the hosts of the first
    table.sources[flow] = 2 * (flow % 4);
    table.destinations[flow] = 2 * (flow % 4) + 1;
  }
  const Detector fresh = detector({{"width", "16"}, {"rule", "nearest"}, {"temperature", "0.5"}});
  const auto last = [&](Index groups, Index first) {
    const Scores scores = RunningScorer(fresh, model(fresh), groups)
                              .score(fresh.encode(table), std::span(rows).subspan(first, 5 - first));
    return std::vector<float>(scores.probabilities.end() - fresh.classes.size(), scores.probabilities.end());
  };
  const std::vector<float> alone = last(100, 4);
  EXPECT_LE(largest_gap(last(6, 0), alone), 1e-5);
  EXPECT_GT(largest_gap(last(100, 0), alone), 1e-3);
}

TEST_P(TriFusionScoring, RenamingHostsChangesNoScoreButRegroupingThemDoes) {
  const Detector fresh = detector({});
  const std::vector<float> before = score(fresh, 100, 100).probabilities;
  for (auto* hosts : {&table.sources, &table.destinations}) {
    for (std::int32_t& host : *hosts) host = 5000 - host;
  }
  EXPECT_LE(largest_gap(score(fresh, 100, 100).probabilities, before), 1e-5);
  std::ranges::fill(table.sources, 0);
  EXPECT_GT(largest_gap(score(fresh, 100, 100).probabilities, before), 1e-3);
}

TEST_P(TriFusionScoring, EachRuleGivesItsVerdict) {
  const auto verdict = [](const Detector& of, std::vector<float> odds) {
    Scores scores{{0}, {0, 0, 0}, {0}};
    of.rule.judge(log(Tensor::from(Stream(), {1, 3}, odds)), 0, std::vector<Index>{0}, scores);
    return scores.verdicts[0];
  };
  EXPECT_EQ(verdict(detector({}), {40, 25, 35}), 2);
  EXPECT_EQ(verdict(detector({{"rule", "nearest"}}), {40, 25, 35}), 0);
  EXPECT_EQ(verdict(detector({}), {1, 1, 1e-20F}), 0);

  // The attack side of the verdict is the normalised mean of the attack texts, or the one prompt.
  const auto gap_to_center = [&](const char* rule) {
    const Detector fresh = detector({{"rule", rule}, {"temperature", "1"}});
    const Tensor anchors = model(fresh).anchors();
    const std::vector<float> center =
        l2_normalize(sum(anchors.row_range(1, anchors.rows() - 3), 0)).to_vector();
    return largest_gap(anchors.row_range(anchors.rows() - 1, 1).to_vector(), center);
  };
  EXPECT_LE(gap_to_center("center"), 1e-6);
  EXPECT_GT(gap_to_center("prompt"), 1e-6);
}

TEST_P(TriFusionScoring, ClassSizesDecideWhichAttackIsNamedButNotWhetherItIsOne) {
  const auto with_counts = [&](std::vector<Index> counts) {
    const Detector fresh = detector({});
    ClassTexts texts = *fresh.texts;
    texts.counts = std::move(counts);
    return score(fresh.with_texts(texts), 1, 1).probabilities;
  };
  const std::vector<float> even = with_counts({});
  const std::vector<float> weighted = with_counts({0, 1, 1000});
  EXPECT_NEAR(weighted[0], even[0], 1e-6);
  EXPECT_NEAR((weighted[2] / weighted[1]) / (even[2] / even[1]), 1000, 0.1);
}

TEST(RecentGroups, StayBoundedAndKeepABusyHost) {
  RecentGroups groups(50);
  const RandomKey key(3);
  for (Index flow = 0; flow < 5000; ++flow) {
    const bool busy = flow % 4 == 0;
    const auto [source, destination, pair] =
        groups.join(to_text(key.below(30, 2 * flow)), busy ? "server" : to_text(key.below(30, 2 * flow + 1)));
    ASSERT_TRUE(!busy || destination.earlier == flow / 4) << flow;
    ASSERT_LE(pair.earlier, std::min(source.earlier, destination.earlier));
    const std::set<Index> own{source.row, destination.row, pair.row};
    ASSERT_EQ(own.size(), 3);
    ASSERT_LT(*own.rbegin(), 50);
  }
  EXPECT_EQ(groups.size(), 50);
}

class ClassPrompts : public FolderTest {
 protected:
  static std::string prompt(const ClassTexts& of, std::string_view name) {
    return of.prompts.at(of.classes.find(name));
  }

  Classes trained{{"benign", "ssh-patator", "teleport"}};
  ClassTexts texts = describe_classes(trained, {}, false, hash_texts);
};

TEST_F(ClassPrompts, CoverKnownAndUnknownClasses) {
  EXPECT_THAT(std::span(texts.classes.names).first(3), ElementsAre("benign", "ssh-patator", "teleport"));
  EXPECT_THAT(prompt(texts, "ssh-patator"), HasSubstr("an SSH brute-force attack"));
  EXPECT_EQ(texts.classes.find("ssh-bruteforce"), kNone) << "it is another spelling of a trained class";
  EXPECT_THAT(prompt(texts, "teleport"), HasSubstr("as a teleport attack."));
  EXPECT_THAT(prompt(texts, "ransomware"), HasSubstr("encrypts"));
  EXPECT_EQ(prompt(describe_classes(trained, {}, true, hash_texts), "ransomware"), "ransomware");
}

TEST_F(ClassPrompts, AreShippedForEveryClassOfTheKnownDatasets) {
  std::vector<std::string> names{"analysis",
                                 "exploits",
                                 "fuzzers",
                                 "generic",
                                 "reconnaissance",
                                 "shellcode",
                                 "worms",
                                 "heartbleed",
                                 "ddos",
                                 "theft",
                                 "injection",
                                 "mitm",
                                 "password",
                                 "ransomware",
                                 "scanning",
                                 "xss",
                                 "bot",
                                 "brute force -web",
                                 "brute force -xss",
                                 "sql injection",
                                 "infilteration",
                                 "ftp-bruteforce",
                                 "ssh-bruteforce",
                                 "dos attacks-hulk",
                                 "keylogging",
                                 "attack",
                                 "c&c",
                                 "c&c-heartbeat",
                                 "c&c-filedownload",
                                 "c&c-torii",
                                 "filedownload",
                                 "okiru",
                                 "partofahorizontalportscan"};
  for (const io::Layout& layout : io::layouts()) {
    for (const io::Layout::Class& known : layout.classes) names.emplace_back(known.name);
  }
  for (const std::string& name : names) {
    const ClassTexts described = describe_classes({{name}}, {}, false, hash_texts);
    EXPECT_THAT(prompt(described, name), testing::Not(testing::EndsWith(join("as a ", name, " attack."))));
  }
}

TEST_F(ClassPrompts, DifferForTrainedClassesThatAreSynonyms) {
  const ClassTexts both = describe_classes({{"benign", "brute force", "password"}}, {}, false, hash_texts);
  EXPECT_NE(prompt(both, "brute force"), prompt(both, "password"));
}

TEST_F(ClassPrompts, AUsersFileAddsAndReplaces) {
  const Prompts own =
      read_prompts(save("own.toml", "\"SSH Patator\" = 'guessing'\nMining = 'coins'\nany_attack = 'bad'\n"));
  const ClassTexts revised = revise(texts, own, hash_texts);
  EXPECT_EQ(prompt(revised, "ssh-patator"), "guessing");
  EXPECT_EQ(prompt(revised, "mining"), "coins");
  EXPECT_EQ(revised.prompts.back(), "bad");
  EXPECT_EQ(revised.embeddings, hash_texts(revised.prompts));
  EXPECT_EQ(revised.embeddings, describe_classes(trained, own, false, hash_texts).embeddings);
  EXPECT_EQ(revise(revised, own, nullptr).embeddings, revised.embeddings) << "known prompts need no encoder";
}

TEST_F(ClassPrompts, AnotherEncoderOrAFaultyFileIsRefused) {
  const Embedder other = [](std::span<const std::string> given) {
    return std::vector<float>(given.size() * 6, 1);
  };
  EXPECT_TRUE(fails_with([&] { revise(texts, {{"mining", "coins"}}, other); },
                         "not the one that this detector was trained with"));
  EXPECT_TRUE(fails_with([&] { read_prompts(save("a.toml", "dos = ''")); }, "empty"));
  EXPECT_TRUE(fails_with([&] { read_prompts(save("b.toml", "dos = 'x'\nDoS = 'y'")); }, "are one class"));
  EXPECT_TRUE(fails_with([&] { read_prompts(save("c.toml", "[prompts]\ndos = 'x'")); }, "within a table"));
}

}  // namespace
}  // namespace weir::test
