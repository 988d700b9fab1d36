#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "engine/tensor.h"

namespace weir::test {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

/// The CPU, and the GPU if there is a real or an emulated one.
inline std::vector<Device> devices() {
  if (why_no_gpu().empty()) return {Device::kCpu, Device::kCuda};
  return {Device::kCpu};
}

/// A suite whose tests run on each device, once `WEIR_ON_EACH_DEVICE` names it.
class DeviceTest : public ::testing::TestWithParam<Device> {
 protected:
  Tensor floats(const Shape& shape, const std::vector<float>& values) const {
    return Tensor::from(stream, shape, values);
  }
  Tensor filled(const Shape& shape, float value) const {
    return floats(shape, std::vector<float>(shape.count(), value));
  }
  Tensor indices(const std::vector<Index>& values) const { return Tensor::from(stream, values); }

  Stream stream{GetParam()};
};

#define WEIR_ON_EACH_DEVICE(Suite)                                                \
  INSTANTIATE_TEST_SUITE_P(On, Suite, ::testing::ValuesIn(weir::test::devices()), \
                           [](const auto& test) { return std::string(to_text(test.param)); })

/// Whether each value is within `tolerance` of the expected one. NaN never is.
::testing::AssertionResult near(std::span<const float> actual, std::span<const double> expected,
                                double tolerance);

inline ::testing::AssertionResult near(const Tensor& actual, const std::vector<double>& expected,
                                       double tolerance = 1e-6) {
  return near(actual.to_vector(), expected, tolerance);
}

/// Whether `action` throws an `Error` whose text contains `words`.
::testing::AssertionResult fails_with(const std::function<void()>& action, std::string_view words);

}  // namespace weir::test
