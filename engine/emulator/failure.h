#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

#include "weir_emulator/device.h"
#include "weir_emulator/host.h"

namespace weir::emulator {

/// Thrown inside the emulator, and turned into an error code where a call returns.
struct Failure : std::runtime_error {
  Failure(cudaError_t error, const std::string& diagnosis) : std::runtime_error(diagnosis), code(error) {}
  cudaError_t code;
};

inline std::ostream& operator<<(std::ostream& out, const dim3& size) {
  return out << size.x << " x " << size.y << " x " << size.z;
}
inline std::ostream& operator<<(std::ostream& out, const uint3& index) {
  return out << '(' << index.x << ", " << index.y << ", " << index.z << ')';
}
inline std::ostream& operator<<(std::ostream& out, const Site& site) {
  return out << site.file << ':' << site.line;
}

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void reject(cudaError_t code, const Parts&... diagnosis) {
  throw Failure(code, text(diagnosis...));
}

template <class... Parts>
void demand(bool holds, cudaError_t code, const Parts&... diagnosis) {
  if (!holds) reject(code, diagnosis...);
}

}  // namespace weir::emulator
