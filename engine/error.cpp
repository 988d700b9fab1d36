#include "engine/error.h"

#include <array>
#include <charconv>

namespace weir {

std::string to_text(double value) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr};
}

}  // namespace weir
