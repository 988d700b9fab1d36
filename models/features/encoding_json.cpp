#include <algorithm>
#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>

#include "engine/error.h"
#include "models/features/encoding.h"

namespace weir {
namespace {

using Json = nlohmann::json;

const Json::array_t& list_at(const Json& object, const char* key) {
  return object.at(key).get_ref<const Json::array_t&>();
}

Encoding::Number read_number(const Json& entry) {
  Encoding::Number number{.name = entry.at("name").get<std::string>(),
                          .median = entry.at("median").get<float>(),
                          .knots = entry.at("knots").get<std::vector<float>>()};
  const std::vector<float>& knots = number.knots;
  require(!knots.empty() && std::ranges::adjacent_find(knots, std::greater_equal{}) == knots.end(),
          "the knots of '", number.name, "' do not ascend");
  require(std::isfinite(knots.front()) && std::isfinite(knots.back()) && std::isfinite(number.median), "'",
          number.name, "' has a value that is not finite");
  return number;
}

Encoding::Category read_category(const Json& entry) {
  return {.name = entry.at("name").get<std::string>(),
          .values = entry.at("values").get<std::vector<std::string>>()};
}

}  // namespace

Encoding Encoding::from_json(std::string_view text) {
  try {
    const Json json = Json::parse(text);
    Encoding encoding;
    encoding.code_ = parse_number_code(json.at("code").get<std::string>());
    for (const Json& entry : list_at(json, "numbers")) encoding.numbers_.push_back(read_number(entry));
    for (const Json& entry : list_at(json, "categories"))
      encoding.categories_.push_back(read_category(entry));
    require(encoding.features() > 0, "it has no features");
    return encoding;
  } catch (const std::exception& error) {
    fail("the stored feature encoding is malformed: ", error.what());
  }
}

std::string Encoding::to_json() const {
  Json json = {{"code", to_text(code_)}, {"numbers", Json::array()}, {"categories", Json::array()}};
  for (const Number& number : numbers_) {
    json["numbers"].push_back({{"name", number.name}, {"median", number.median}, {"knots", number.knots}});
  }
  for (const Category& category : categories_) {
    json["categories"].push_back({{"name", category.name}, {"values", category.values}});
  }
  return json.dump();
}

}  // namespace weir
