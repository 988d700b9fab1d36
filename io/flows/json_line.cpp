#include "io/flows/json_line.h"

#include <simdjson.h>

#include <array>
#include <charconv>
#include <string>

#include "engine/error.h"
#include "io/text.h"

namespace weir::io {

class JsonLine::Parser {
 public:
  void read(std::string_view line, const Visitor& visit) {
    simdjson::dom::element root;
    const simdjson::error_code error = json_.parse(line.data(), line.size()).get(root);
    if (error != simdjson::SUCCESS || !root.is_object()) {
      fail(quote(line), " is not one whole JSON object",
           error == simdjson::SUCCESS ? "" : join(": ", simdjson::error_message(error)));
    }
    path_.clear();
    walk(root, visit);
  }

 private:
  using Type = simdjson::dom::element_type;
  static constexpr std::size_t kLongestPath = 1024;

  void walk(simdjson::dom::element object, const Visitor& visit) {
    const std::size_t start = path_.size();
    require(start <= kLongestPath, "a JSON key is longer than the limit of ", kLongestPath, " bytes");
    for (const auto [key, value] : simdjson::dom::object(object)) {
      if (value.is_object()) {
        path_.append(key).append(1, '.');
        walk(value, visit);
      } else {
        visit(start == 0 ? key : path_.append(key), text_of(value));
      }
      path_.resize(start);
    }
  }

  std::string_view text_of(simdjson::dom::element value) {
    switch (value.type()) {
      case Type::STRING:
        return value.get_string().value_unsafe();
      case Type::INT64:
        return digits_of(value.get_int64().value_unsafe());
      case Type::UINT64:
        return digits_of(value.get_uint64().value_unsafe());
      case Type::DOUBLE:
        return digits_of(value.get_double().value_unsafe());
      case Type::BOOL:
        return value.get_bool().value_unsafe() ? "true" : "false";
      case Type::ARRAY:
        return value.at(0).error() == simdjson::SUCCESS ? text_of(value.at(0).value_unsafe()) : "";
      default:
        return "";
    }
  }

  std::string_view digits_of(auto number) {
    return {digits_.data(), std::to_chars(digits_.data(), digits_.data() + digits_.size(), number).ptr};
  }

  simdjson::dom::parser json_;
  std::string path_;
  std::array<char, 32> digits_{};
};

JsonLine::JsonLine() : parser_(std::make_unique<Parser>()) {}
JsonLine::~JsonLine() = default;

void JsonLine::read(std::string_view line, const Visitor& visit) { parser_->read(line, visit); }

}  // namespace weir::io
