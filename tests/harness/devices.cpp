#include "tests/harness/devices.h"

#include <cmath>

#include "tests/harness/support.h"

namespace weir::test {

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
  const std::string message = refusal(action);
  if (message.find(words) != std::string::npos) return AssertionSuccess();
  return AssertionFailure() << "the message is: " << message;
}

}  // namespace weir::test
