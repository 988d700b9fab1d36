#include <nlohmann/json.hpp>
#include <sstream>

#include "engine/backend.h"
#include "io/text.h"
#include "io/tokenizers/tokenizer.h"
#include "models/bert/bert.h"
#include "models/bert/embed_lines.h"
#include "tests/harness/cases.h"
#include "tests/harness/devices.h"
#include "tests/harness/support.h"
#include "tests/harness/tiny_bert.h"
#include "tests/ops/bert_reference.h"

#ifdef WEIR_EMULATED
#include <weir_emulator.h>
#endif

namespace weir::test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using ::testing::HasSubstr;

const Placement kCpu{Stream()};
const std::vector<std::string> kTexts{"A port scan.", "", "x [PAD] y", std::string(70, '!'),
                                      std::string(300, '?')};

/// One text through the model, in float64.
std::vector<double> reference_embedding(const TinyBert& bert, const std::vector<Index>& ids) {
  const TinyBert::Weights weights = bert.weights();
  const auto get = [&](const std::string& name) {
    return tabulate(weights.at(name).shape, [&](Index i) { return weights.at(name).values[i]; });
  };
  const auto linear = [&](const Array& x, const std::string& name) {
    const Array weight = get(name + ".weight");
    const Array bias = get(name + ".bias");
    const Index out = weight.rows();
    return tabulate({x.rows(), out}, [&](Index i) {
      return bias[i % out] +
             sum_over(x.shape[1], [&](Index c) { return x(i / out, c) * weight(i % out, c); });
    });
  };
  const auto add_norm = [&](const Array& a, const Array& b, const std::string& parent) {
    return reference::layer_norm(tabulate(a.shape, [&](Index i) { return a[i] + b[i]; }),
                                 get(parent + "LayerNorm.weight"), get(parent + "LayerNorm.bias"), 1e-12);
  };
  const Index count = std::ssize(ids);
  const Index width = bert.width;
  const auto look_up = [&](const std::string& name, const auto& row_of) {
    const Array table = get("embeddings." + name + "_embeddings.weight");
    return tabulate({count, width}, [&](Index i) { return table(row_of(i / width), i % width); });
  };
  Array x = look_up("word", [&](Index t) { return ids[t]; });
  const Array types = look_up("token_type", [](Index) { return 0; });
  const Array positions = look_up("position", [&](Index t) {
    if (!bert.roberta) return t;
    return ids[t] == 1 ? 1 : 2 + t - std::count(ids.begin(), ids.begin() + t, 1);
  });
  x = add_norm(tabulate(x.shape, [&](Index i) { return x[i] + types[i]; }), positions, "embeddings.");
  for (Index layer = 0; layer < bert.layers; ++layer) {
    const std::string at = join("encoder.layer.", layer, ".");
    const Array parts[] = {linear(x, at + "attention.self.query"), linear(x, at + "attention.self.key"),
                           linear(x, at + "attention.self.value")};
    const Array qkv =
        tabulate({count, 3 * width}, [&](Index i) { return parts[i / width % 3](i / width / 3, i % width); });
    const Array context = reference::packed_attention(qkv, {0, count}, bert.heads);
    x = add_norm(linear(context, at + "attention.output.dense"), x, at + "attention.output.");
    Array inner = linear(x, at + "intermediate.dense");
    for (double& value : inner.values) value = reference::gelu(value);
    x = add_norm(linear(inner, at + "output.dense"), x, at + "output.");
  }
  return tabulate({width}, [&](Index c) { return sum_over(count, [&](Index t) { return x(t, c); }) / count; })
      .values;
}

class TinyModel : public FolderTest {
 protected:
  TinyModel() { bert.write(folder()); }

  std::vector<float> embed(Placement placement = kCpu, std::span<const std::string> texts = kTexts) const {
    return TextEncoder(folder(), placement).embed(texts);
  }
  std::string refused() const {
    return refusal([&] { embed(); });
  }
  void replace_in(std::string_view file, std::string_view from, std::string_view to) const {
    save(file, io::replace_all(io::read_file(path(file)), from, to));
  }

  TinyBert bert;
  TinyBert::Weights weights = bert.weights();
};

class Encoder : public TinyModel, public ::testing::WithParamInterface<Device> {};

TEST_P(Encoder, MatchesAFloat64Model) {
  for (const bool roberta : {false, true}) {
    bert.roberta = roberta;
    bert.write(folder());
    const io::Tokenizer tokenizer(folder(), bert.positions - (roberta ? 2 : 0));
    std::vector<double> expected;
    for (const std::string& text : kTexts) {
      const std::vector<double> one = reference_embedding(bert, tokenizer.encode(text));
      expected.insert(expected.end(), one.begin(), one.end());
    }
    EXPECT_TRUE(near(embed({Stream(GetParam())}), expected, 1e-5));
    EXPECT_TRUE(near(embed({Stream(GetParam()), Precision::kBf16}), expected, 0.03));
    EXPECT_TRUE(embed({Stream(GetParam())}, {}).empty());
  }
}

// On a GPU, the first text of a size runs as it is, the second is captured, and the rest replay.
TEST_P(Encoder, EmbedsOneTextAfterAnotherWithHeadsOf32) {
  bert.width = 64;
  bert.write(folder());
  const Bert model(path("model.safetensors"), BertConfig::read(folder()),
                   {Stream(GetParam()), Precision::kBf16});
  std::vector<std::vector<Index>> texts;
  std::vector<Tensor> embeddings;
  for (const Index length : {5, 32, 33, 1, 20}) {
    texts.push_back(random_indices(length, 0, 190, length));
    PackedTokens tokens;
    tokens.add(texts.back());
#ifdef WEIR_EMULATED
    const emulator::Counters before = emulator::counters();
#endif
    embeddings.push_back(model.embed(tokens));
#ifdef WEIR_EMULATED
    if (length == 20 && GetParam() == Device::kCuda && Stream(GetParam()).backend().has_bf16()) {
      EXPECT_EQ(emulator::counters().graph_launches - before.graph_launches, 1);
      EXPECT_EQ(emulator::counters().host_copies - before.host_copies, 1);
      EXPECT_EQ(emulator::counters().launches - before.launches, 1);
    }
#endif
  }
  for (std::size_t i = 0; i < texts.size(); ++i)
    EXPECT_TRUE(near(embeddings[i], reference_embedding(bert, texts[i]), 0.06)) << "text " << i;
  EXPECT_TRUE(fails_with([&] { model.embed({{999}, {0, 1}}); }, "999"));
}

WEIR_ON_EACH_DEVICE(Encoder);

TEST_F(TinyModel, ATextEmbedsTheSameInAnyBatch) {
  std::vector<std::string> texts(4200);
  for (std::size_t i = 0; i < texts.size(); ++i) texts[i] = to_text(i);
  const std::vector<float> all = embed(kCpu, texts);
  ASSERT_EQ(all.size(), texts.size() * bert.width);
  for (const Index i : {0, 777, 4095, 4096, 4199}) {
    EXPECT_THAT(embed(kCpu, std::span(texts).subspan(i, 1)),
                ::testing::ElementsAreArray(&all[i * bert.width], bert.width));
  }
}

TEST_F(TinyModel, EveryStyleOfNamesGivesEqualOutputs) {
  const std::vector<float> expected = embed();
  for (const char* prefix : {"", "bert.", "roberta."}) {
    TinyBert::Weights renamed{{"cls.predictions.bias", {{1}, {0}}}};
    for (const auto& [name, tensor] : weights) {
      const std::string old =
          io::replace_all(io::replace_all(name, "Norm.weight", "Norm.gamma"), "Norm.bias", "Norm.beta");
      renamed[prefix + (*prefix == 'r' ? name : old)] = tensor;
    }
    TinyBert::write_weights(folder(), renamed);
    EXPECT_EQ(embed(), expected) << prefix;
  }
}

TEST_F(TinyModel, FaultyWeightsAreRefusedByName) {
  const std::string whole = io::read_file(path("model.safetensors"));
  save("model.safetensors", whole.substr(0, whole.size() - 1));
  EXPECT_THAT(refused(), ::testing::ContainsRegex("model.safetensors: .* cut off"));

  const std::string name = "encoder.layer.1.output.dense.weight";
  weights[name].values[0] = NAN;
  TinyBert::write_weights(folder(), weights);
  EXPECT_THAT(refused(), HasSubstr("not finite"));
  weights[name].shape = {bert.inner_width, bert.width};
  TinyBert::write_weights(folder(), weights);
  EXPECT_THAT(refused(), HasSubstr(name + " has the shape [40, 24], not [24, 40]"));
  weights.erase(name);
  TinyBert::write_weights(folder(), weights);
  EXPECT_THAT(refused(), HasSubstr("no tensor " + name));
}

TEST_F(TinyModel, AnUnsupportedModelIsRefusedByName) {
  const auto refused_with = [&](std::string_view file, std::string_view from, std::string_view to) {
    bert.write(folder());
    replace_in(file, from, to);
    return refused();
  };
  EXPECT_THAT(refused_with("config.json", "bert", "mpnet"),
              HasSubstr("config.json: the model_type \"mpnet\""));
  EXPECT_THAT(refused_with("config.json", "gelu", "gelu_new"), HasSubstr("hidden_act \"gelu_new\""));
  EXPECT_THAT(refused_with("config.json", "{", R"({"position_embedding_type": "rotary",)"),
              HasSubstr("rotary"));
  EXPECT_THAT(refused_with("config.json", "heads\": 2", "heads\": 5"), HasSubstr("into 5 heads"));
  EXPECT_THAT(refused_with("config.json", "hidden_size", "size"), HasSubstr("hidden_size must be"));
  EXPECT_THAT(refused_with("config.json", "}", ""), HasSubstr("not a JSON object"));
  EXPECT_THAT(refused_with("vocab.txt", "[MASK]", "[MASK]\nmore"), HasSubstr("the tokenizer has 194 tokens"));
}

TEST_F(TinyModel, EachLineGivesOneArray) {
  std::istringstream in("A port scan.\r\n\nx [PAD] y");
  std::stringstream out;
  embed_lines(folder(), kCpu, in, out);
  std::vector<float> printed;
  for (std::string line; std::getline(out, line);) {
    for (const float value : Json::parse(line)) printed.push_back(value);
  }
  EXPECT_EQ(printed, embed(kCpu, std::span(kTexts).first(3)));
}

TEST_F(TinyModel, ALineThatIsNotUtf8IsNamedAfterTheEarlierOnesAreAnswered) {
  std::istringstream in("!\nQu\xe9!\n!\n");
  std::ostringstream out;
  EXPECT_THAT(refusal([&] { tokenize_lines(folder(), in, out); }), HasSubstr("line 2"));
  EXPECT_EQ(out.str(), "[0, 5, 2]\n");
}

/// Puts back the variables that the search reads.
class DefaultModel : public FolderTest {
 protected:
  DefaultModel() {
    for (const char* name : {"HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE"}) {
      const char* value = std::getenv(name);
      saved_[name] = value != nullptr ? value : "";
      unsetenv(name);
    }
  }
  ~DefaultModel() override {
    for (const auto& [name, value] : saved_)
      value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
  }

 private:
  std::map<std::string, std::string> saved_;
};

TEST_F(DefaultModel, IsFoundInTheCacheThatTheEnvironmentNames) {
  const std::pair<const char*, const char*> caches[] = {{"HOME", "/.cache/huggingface/hub"},
                                                        {"XDG_CACHE_HOME", "/huggingface/hub"},
                                                        {"HF_HOME", "/hub"},
                                                        {"HF_HUB_CACHE", ""}};
  for (const auto& [variable, below] : caches) {
    setenv(variable, path(variable).c_str(), 1);
    const std::string entry = join(variable, below, "/models--google-bert--bert-base-uncased");
    save(entry + "/refs/main", "abc");
    save(entry + "/snapshots/abc/config.json", "{}");
    EXPECT_THAT(refusal([] { find_text_model(""); }), HasSubstr("scripts/fetch-model"));
    TinyBert().write(path(entry + "/snapshots/abc"));
    EXPECT_EQ(find_text_model(""), path(entry + "/snapshots/abc"));
  }
}

TEST_F(DefaultModel, IsFoundWhereTheErrorSaysToFetchIt) {
  setenv("HOME", folder().c_str(), 1);
  const std::string target = path(".cache/weir/models/bert-base-uncased");
  EXPECT_THAT(refusal([] { find_text_model(""); }),
              ::testing::EndsWith("scripts/fetch-model google-bert/bert-base-uncased '" + target + "'"));
  TinyBert().write(target);
  EXPECT_EQ(find_text_model(""), target);
  EXPECT_EQ(find_text_model(folder()), folder());
  EXPECT_THAT(refusal([&] { find_text_model(path("gone")); }), HasSubstr("gone: there is no such folder"));
}

/// The folder of a real model, or nothing.
fs::path real_model(const char* name) {
  const char* models = std::getenv("WEIR_MODELS_DIR");
  return models != nullptr && fs::exists(fs::path(models) / name) ? fs::path(models) / name : fs::path();
}

void expect_as_transformers(const char* name) {
  const fs::path folder = real_model(name);
  if (folder.empty()) GTEST_SKIP() << "WEIR_MODELS_DIR does not hold " << name;
  const io::SafetensorsFile oracle(join(WEIR_SOURCE_DIR "/tests/text/oracle/", name, ".safetensors"));
  const auto texts = Json::parse(oracle.metadata("texts")).get<std::vector<std::string>>();
  const auto ids = Json::parse(oracle.metadata("ids")).get<std::vector<std::vector<Index>>>();
  ASSERT_FALSE(texts.empty());
  const io::Tokenizer tokenizer(folder, 512);
  for (std::size_t i = 0; i < texts.size(); ++i) EXPECT_EQ(tokenizer.encode(texts[i]), ids.at(i)) << texts[i];

  const std::vector<float> stored = oracle.floats("embeddings");
  const std::vector<double> expected(stored.begin(), stored.end());
  const Index count = oracle.shape("embeddings")[0];
  const Index width = oracle.shape("embeddings")[1];
  for (const Device device : devices()) {
    if (kSanitized || (kEmulated && device == Device::kCuda)) continue;  // it would take minutes
    const auto embed = [&](Precision precision) {
      return TextEncoder(folder, {Stream(device), precision}).embed(std::span(texts).first(count));
    };
    EXPECT_TRUE(near(embed(Precision::kFp32), expected, 1e-4));
    if (!Stream(device).backend().has_bf16() && device == Device::kCuda) continue;
    const std::vector<float> rounded = embed(Precision::kBf16);
    for (Index first = 0; first < count * width; first += width) {
      const auto dot = [&](const std::vector<float>& a, const std::vector<float>& b) {
        return sum_over(width, [&](Index c) { return a[first + c] * b[first + c]; });
      };
      EXPECT_GE(dot(rounded, stored) / std::sqrt(dot(rounded, rounded) * dot(stored, stored)), 0.999);
    }
  }
}

TEST(RealModel, MiniLmMatchesTransformers) { expect_as_transformers("all-MiniLM-L6-v2"); }
TEST(RealModel, XlmRobertaMatchesTransformers) { expect_as_transformers("xlm-roberta-base"); }

TEST(RealModel, BertBaseFoldsQuebec) {
  const fs::path folder = real_model("bert-base-uncased");
  if (folder.empty()) GTEST_SKIP() << "WEIR_MODELS_DIR does not hold bert-base-uncased";
  EXPECT_THAT(io::Tokenizer(folder, 512).encode("Québec"), ::testing::ElementsAre(101, 5447, 102));
}

}  // namespace
}  // namespace weir::test
