#pragma once

#include <concepts>
#include <stdexcept>
#include <string>
#include <string_view>

namespace weir {

/// Anything that went wrong, as one line for the user.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A wrong call of a program, such as an unknown setting. Programs exit with 2 on it.
class UsageError : public Error {
 public:
  using Error::Error;
};

inline std::string_view to_text(std::string_view text) { return text; }
std::string to_text(std::integral auto value) { return std::to_string(value); }
std::string to_text(double value);

/// Joins text, numbers and anything with a `to_text`. Unlike fmt, it compiles under nvcc.
template <class... Parts>
std::string join(const Parts&... parts) {
  std::string text;
  (text.append(to_text(parts)), ...);
  return text;
}

template <class Kind = Error, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... message) {
  throw Kind(join(message...));
}

template <class Kind = Error, class... Parts>
void require(bool holds, const Parts&... message) {
  if (!holds) fail<Kind>(message...);
}

}  // namespace weir
