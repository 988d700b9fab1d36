#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>

#include "engine/error.h"
#include "models/features/encoding.h"

namespace weir {
namespace {

using Json = nlohmann::json;

/// A cell may hold any bytes and JSON only Unicode, so all but ASCII is written as in a URL.
std::string escape(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string text;
  for (const char letter : bytes) {
    if (const auto byte = static_cast<unsigned char>(letter); byte < 0x80 && letter != '%') {
      text += letter;
    } else {
      text += {'%', kDigits[byte / 16], kDigits[byte % 16]};
    }
  }
  return text;
}

std::string unescape(const std::string& text) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%') {
      const char* digits = &text[at + 1];
      require(at + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2,
              "a name has a '%' without two hex digits");
      at += 2;
    }
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

const Json::array_t& list_at(const Json& object, const char* key) {
  return object.at(key).get_ref<const Json::array_t&>();
}

Encoding::Number read_number(const Json& entry) {
  Encoding::Number number{.name = unescape(entry.at("name").get<std::string>()),
                          .median = entry.at("median").get<float>(),
                          .knots = entry.at("knots").get<std::vector<float>>()};
  const std::vector<float>& knots = number.knots;
  require(!knots.empty() && std::ranges::adjacent_find(knots, std::greater_equal{}) == knots.end(),
          "the knots of '", escape(number.name), "' do not ascend");
  require(std::isfinite(knots.front()) && std::isfinite(knots.back()) && std::isfinite(number.median), "'",
          escape(number.name), "' has a value that is not finite");
  return number;
}

Encoding::Category read_category(const Json& entry) {
  Encoding::Category category{.name = unescape(entry.at("name").get<std::string>())};
  for (const Json& value : list_at(entry, "values"))
    category.values.push_back(unescape(value.get<std::string>()));
  return category;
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
    json["numbers"].push_back(
        {{"name", escape(number.name)}, {"median", number.median}, {"knots", number.knots}});
  }
  for (const Category& category : categories_) {
    Json values = Json::array();
    for (const std::string& value : category.values) values.push_back(escape(value));
    json["categories"].push_back({{"name", escape(category.name)}, {"values", values}});
  }
  return json.dump();
}

}  // namespace weir
