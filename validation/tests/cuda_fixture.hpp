// The fixture of the tests that need a GPU.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "validation/backends/factory.hpp"

namespace collsim::real::test {

/// Skips a test if this build has no CUDA, or this host has no GPU. Any other error fails the test.
class Cuda : public testing::Test {
 protected:
  void SetUp() override {
    if (std::ranges::count(available_backends_and_devices(), "cuda") == 0)
      GTEST_SKIP() << "CUDA is not built in";
    try {
      make_device("cuda", 0);
    } catch (const NoGpuError& error) {
      GTEST_SKIP() << error.what();
    }
  }
};

}  // namespace collsim::real::test
