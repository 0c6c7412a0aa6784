// Child processes under a host program that ignores SIGCHLD.
#include "base/os/process.hpp"

#include <gtest/gtest.h>

#include <csignal>

namespace collsim::os {
namespace {

TEST(Process, StatusIsUnknownIfTheHostProgramReapsTheChild) {
  const auto before = std::signal(SIGCHLD, SIG_IGN);
  Process process([](int pipe) { return write_all(pipe, "words") ? 3 : 1; });
  EXPECT_EQ(process.wait_for_exit(), unknown_status);
  EXPECT_EQ(process.output(), "words");
  EXPECT_EQ(std::signal(SIGCHLD, before), SIG_IGN);
}

}  // namespace
}  // namespace collsim::os
