#include "models/detector.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/backend.h"
#include "io/safetensors.h"

namespace weir {
namespace {

constexpr std::string_view kFormat = "1";

/// The detector that the file's metadata describes, still with its first weights.
Detector described_by(const io::SafetensorsFile& file, Placement placement) {
  io::Settings settings(nlohmann::json::parse(file.metadata("settings")).get<io::Settings::Values>());
  return {read_recipe(file.metadata("model"), settings),
          Encoding::from_json(file.metadata("encoding")),
          {nlohmann::json::parse(file.metadata("classes")).get<std::vector<std::string>>()},
          placement};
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

Detector::Detector(Recipe made_by, Encoding features, Classes known, Placement place)
    : recipe(std::move(made_by)),
      encoding(std::move(features)),
      classes(std::move(known)),
      placement(place),
      parameters(std::make_unique<Parameters>(place.stream, place.precision, recipe.key("weights"))),
      model(recipe.build(*parameters,
                         {{place.stream, encoding.code_offsets(), encoding.numbers()}, classes.size()})) {
  parameters->allocate();
}

Detector Detector::copy_to(Placement other) const {
  Detector copy(recipe, encoding, classes, other);
  copy.parameters->values().upload(parameters->values().to_vector());
  copy.parameters->step().upload(parameters->step().to_vector<Index>());
  return copy;
}

void Detector::save(const std::filesystem::path& path) const {
  std::vector<std::vector<float>> values;
  std::vector<io::NamedTensor> tensors;
  for (const Parameter& parameter : parameters->all()) {
    tensors.push_back({parameter.name, parameter.shape, values.emplace_back(parameter.value.to_vector())});
  }
  io::write_safetensors(path, tensors,
                        {{"weir_format", std::string(kFormat)},
                         {"model", recipe.model},
                         {"settings", nlohmann::json(recipe.settings).dump()},
                         {"encoding", encoding.to_json()},
                         {"classes", nlohmann::json(classes.names).dump()}});
}

Detector Detector::load(const std::filesystem::path& path, Placement placement) {
  const io::SafetensorsFile file(path);
  const std::string name = path.string();
  require(file.metadata().contains("weir_format"), name, ": this is not a Weir model");
  require(file.metadata("weir_format") == kFormat, name, ": the model has format ",
          file.metadata("weir_format"), ", and this version of Weir reads format ", kFormat);

  Detector detector = [&] {
    try {
      return described_by(file, placement);
    } catch (const std::exception& error) {
      fail(name, ": cannot rebuild the model: ", error.what());
    }
  }();
  std::vector<float> values;
  for (const Parameter& parameter : detector.parameters->all()) {
    values.resize(parameter.shape.count());
    file.read(parameter.name, parameter.shape, values);
    require(std::ranges::all_of(values, [](float value) { return std::isfinite(value); }), name,
            ": the tensor ", parameter.name, " is not finite");
    parameter.value.upload(values);
  }
  return detector;
}

}  // namespace weir
