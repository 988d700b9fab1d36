#include "models/study/results.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "engine/error.h"
#include "io/files.h"
#include "io/text.h"

namespace weir::study {

namespace fs = std::filesystem;
using Json = nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scored, measured, guess, figures)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CellResult, tests, machine, findings)

Results::Results(const fs::path& study_folder) : folder_(study_folder / "cells") {
  // In this order, since another shard may be making the folder just now.
  require(!fs::exists(study_folder) || (fs::is_directory(study_folder) && fs::is_empty(study_folder)) ||
              fs::is_directory(folder_),
          study_folder.string(), " already exists and holds no study; give --out a new folder");
  std::error_code error;
  fs::create_directories(folder_, error);
  require(!error, study_folder.string(), ": cannot create the folder: ", error.message());
}

fs::path Results::path_of(const std::string& identity) const {
  return folder_ / fmt::format("{:016x}.json", std::hash<std::string>()(identity));
}

Outcome Results::load(const std::string& identity) const {
  if (!fs::exists(path_of(identity))) return {};
  try {
    const Json file = Json::parse(io::read_file(path_of(identity)));
    if (file.at("identity") != io::valid_utf8(identity)) return {};
    if (file.contains("failure")) return {.failure = file.at("failure").get<std::string>()};
    return {file.at("result").get<CellResult>()};
  } catch (const Json::exception&) {
    return {};
  }
}

void Results::save(const std::string& identity, const Outcome& outcome) const {
  Json file{{"identity", io::valid_utf8(identity)}};
  if (outcome.result) {
    file["result"] = *outcome.result;
  } else {
    file["failure"] = outcome.failure;
  }
  io::write_file(path_of(identity), file.dump(1, ' ', false, Json::error_handler_t::replace) + "\n");
}

}  // namespace weir::study
