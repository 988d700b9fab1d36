#include "models/detector.h"

#include <cmath>
#include <future>
#include <nlohmann/json.hpp>

#include "engine/backend.h"
#include "io/safetensors.h"

namespace weir {
namespace {

constexpr std::string_view kFormat = "1";

constexpr const char* kEmbeddings = "texts.embeddings";
constexpr const char* kBenignCode = "profile.benign_code";

std::vector<std::string> list_of(const io::SafetensorsFile& file, const std::string& key) {
  return nlohmann::json::parse(file.metadata(key)).get<std::vector<std::string>>();
}

ClassTexts texts_of(const io::SafetensorsFile& file, const Classes& trained) {
  ClassTexts texts{{list_of(file, "text_classes")},
                   list_of(file, "prompts"),
                   file.floats(kEmbeddings),
                   nlohmann::json::parse(file.metadata("class_counts")).get<std::vector<Index>>()};
  require(texts.classes.size() >= trained.size() && std::ssize(texts.prompts) == texts.classes.size() + 1,
          "its prompts do not fit its classes");
  return texts;
}

/// Without a branch, so that the compiler uses vectors.
bool all_finite(std::span<const float> values) {
  int faults = 0;
  for (const float value : values) faults |= std::isfinite(value) ? 0 : 1;
  return faults == 0;
}

}  // namespace

Placement Placement::choose(std::string_view device, std::string_view precision) {
  // The emulator is far slower than the CPU, so only an explicit wish picks it.
  const bool gpu = device == "auto" ? !kEmulated && why_no_gpu().empty() : device == "cuda";
  const Stream stream(gpu ? Device::kCuda : Device::kCpu);
  const bool bf16 = precision == "auto" ? stream.backend().has_bf16() : precision == "bf16";
  require(!gpu || !bf16 || stream.backend().has_bf16(), "the ", stream.backend().name(),
          " has no bf16 arithmetic");
  return {stream, bf16 ? Precision::kBf16 : Precision::kFp32};
}

Detector::Detector(Recipe made_by, Encoding features, Classes known, Placement place,
                   std::optional<ClassTexts> described)
    : Detector(Bare{}, std::move(made_by), std::move(features), std::move(known), place,
               std::move(described)) {
  parameters->allocate();
}

Detector::Detector(Bare, Recipe made_by, Encoding features, Classes known, Placement place,
                   std::optional<ClassTexts> described)
    : recipe(std::move(made_by)),
      encoding(std::move(features)),
      classes(std::move(known)),
      texts(std::move(described)),
      profile(Profile::guess(encoding, recipe.encoding.categories)),
      placement(place),
      parameters(std::make_unique<Parameters>(place.stream, place.precision, recipe.key("weights"))) {
  require(texts || recipe.texts == Recipe::Texts::kUnused, recipe.model, " needs a text for each class");
  model = recipe.build(*parameters,
                       {{place.stream, encoding.code_offsets(), encoding.numbers()}, classes.size(), texts});
  rule.threshold = model->threshold();
}

Detector Detector::rebuilt(Placement place, std::optional<ClassTexts> described) const {
  Detector copy(recipe, encoding, classes, place, std::move(described));
  copy.columns = columns;
  copy.rule = rule;
  copy.profile = profile;
  copy.parameters->values().upload(parameters->values().to_vector());
  copy.parameters->values_changed();
  copy.parameters->step().upload(parameters->step().to_vector<Index>());
  return copy;
}

void Detector::save(const std::filesystem::path& path) const {
  std::vector<std::vector<float>> values;
  std::vector<io::NamedTensor> tensors;
  for (const Parameter& parameter : parameters->all()) {
    tensors.push_back({parameter.name, parameter.shape, values.emplace_back(parameter.value.to_vector())});
  }
  tensors.push_back({kBenignCode, {std::ssize(profile.benign_code)}, profile.benign_code});
  io::Metadata metadata{{"weir_format", std::string(kFormat)},
                        {"model", recipe.model},
                        {"settings", nlohmann::json(recipe.settings).dump()},
                        {"encoding", encoding.to_json()},
                        {"profile", profile.to_json()},
                        {"classes", nlohmann::json(classes.names).dump()}};
  if (!columns.empty()) metadata["columns"] = columns;
  if (rule.threshold != model->threshold())
    metadata["threshold"] = nlohmann::json(rule.threshold.value()).dump();
  if (texts) {
    tensors.push_back({kEmbeddings, {std::ssize(texts->prompts), texts->width()}, texts->embeddings});
    metadata["text_classes"] = nlohmann::json(texts->classes.names).dump();
    metadata["class_counts"] = nlohmann::json(texts->counts).dump();
    metadata["prompts"] = nlohmann::json(texts->prompts).dump();
  }
  io::write_safetensors(path, tensors, metadata);
}

Detector Detector::load(const std::filesystem::path& path, Placement placement) {
  const io::SafetensorsFile file(path);
  const std::string name = path.string();
  require(file.metadata().contains("weir_format"), name, ": this is not a Weir model");
  require(file.metadata("weir_format") == kFormat, name, ": the model has format ",
          file.metadata("weir_format"), ", and this version of Weir reads format ", kFormat);
  // On a thread of its own, the checksum does not delay the first verdict.
  const std::shared_future<void> intact = std::async(std::launch::async, [&] { file.require_intact(); });

  Detector detector = [&] {
    try {
      io::Settings settings(nlohmann::json::parse(file.metadata("settings")).get<io::Settings::Values>());
      const Recipe recipe = read_recipe(file.metadata("model"), settings);
      const Classes classes{list_of(file, "classes")};
      Detector bare(
          Bare{}, recipe, Encoding::from_json(file.metadata("encoding")), classes, placement,
          recipe.texts == Recipe::Texts::kUnused ? std::nullopt : std::optional(texts_of(file, classes)));
      if (file.metadata().contains("threshold"))
        bare.rule.threshold = nlohmann::json::parse(file.metadata("threshold")).get<float>();
      if (file.metadata().contains("profile")) {
        bare.profile = Profile::from_json(file.metadata("profile"));
        file.require_shape(kBenignCode, {bare.encoding.code_offsets().back()});
        bare.profile.benign_code = file.floats(kBenignCode);
      }
      return bare;
    } catch (const std::exception& error) {
      intact.get();
      fail(name, ": cannot rebuild the model: ", error.what());
    }
  }();
  if (file.metadata().contains("columns")) detector.columns = file.metadata("columns");
  for (const Parameter& parameter : detector.parameters->all())
    file.require_shape(parameter.name, parameter.shape);  // before faulty settings can ask for much memory
  detector.parameters->allocate([&](const Parameter& parameter, std::span<float> values) {
    file.read(parameter.name, parameter.shape, values);
    require(all_finite(values), name, ": the tensor ", parameter.name, " is not finite");
  });
  intact.get();
  return detector;
}

}  // namespace weir
