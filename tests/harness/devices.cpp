#include "tests/harness/devices.h"

#include <cmath>

namespace weir::testing {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

AssertionResult near(std::span<const float> actual, std::span<const double> expected, double tolerance) {
  if (actual.size() != expected.size())
    return AssertionFailure() << actual.size() << " values, not " << expected.size();
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::abs(actual[i] - expected[i]) <= tolerance) continue;
    return AssertionFailure() << "value " << i << " is " << actual[i] << ", not " << expected[i] << " within "
                              << tolerance;
  }
  return AssertionSuccess();
}

AssertionResult fails_with(const std::function<void()>& action, std::string_view words) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(words) != std::string_view::npos) return AssertionSuccess();
    return AssertionFailure() << "the message is: " << error.what();
  }
  return AssertionFailure() << "nothing was thrown";
}

}  // namespace weir::testing
