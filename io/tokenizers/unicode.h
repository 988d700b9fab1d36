// Code points, on utf8proc.
#pragma once

#include <utf8proc.h>

#include <string>
#include <string_view>

namespace weir::io {

using Letter = utf8proc_int32_t;

/// Removes the first code point from valid UTF-8, and returns it.
inline Letter take_letter(std::string_view& text) {
  Letter letter = 0;
  text.remove_prefix(
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &letter));
  return letter;
}

inline void append_letter(std::string& text, Letter letter) {
  utf8proc_uint8_t bytes[4];
  text.append(reinterpret_cast<const char*>(bytes), utf8proc_encode_char(letter, bytes));
}

/// Unicode's White_Space property.
inline bool is_space(Letter letter) {
  const utf8proc_category_t category = utf8proc_category(letter);
  return (letter >= '\t' && letter <= '\r') || letter == 0x85 ||
         (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

}  // namespace weir::io
