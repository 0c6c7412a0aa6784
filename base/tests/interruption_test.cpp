// What a second signal does while the partial results are being printed.
#include "base/os/interruption.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/os/process.hpp"

namespace collsim::os {
namespace {

constexpr int results = 100'000;  // more than a pipe holds

int interrupt_with_results(int pipe) {
  dup2(pipe, STDERR_FILENO);
  write_all(pipe, std::to_string(getpid()));
  for (const int number : {SIGINT, SIGTERM}) static_cast<void>(std::signal(number, SIG_DFL));
  handle_interruptions();
  for (int count = 0; count < results; ++count) add_partial_result("result *");
  return std::raise(SIGINT);
}

/// Waits until the process starts to print its results, and returns its pid.
pid_t wait_for_results(Process& process) {
  while (process.pipe().is_open() && process.output().find('*') == std::string::npos)
    process.read_some();
  return std::stoi(process.output());
}

// A runner gets Ctrl-C from the terminal, and then SIGTERM when its parent ends.
TEST(Interruption, ASecondSignalDoesNotCutTheResultsShort) {
  for (const int second : {SIGINT, SIGTERM}) {
    Process process(interrupt_with_results);
    kill(wait_for_results(process), second);
    const int status = process.wait_for_exit();
    EXPECT_EQ(std::ranges::count(process.output(), '*'), results);
    EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGINT) << describe_exit_status(status);
  }
}

TEST(Interruption, ASecondSignalEndsTheProcessEvenIfStderrIsBlocked) {
  Process process(interrupt_with_results);
  const pid_t id = wait_for_results(process);
  kill(id, SIGTERM);
  siginfo_t info{};
  ASSERT_EQ(waitid(P_PID, id, &info, WEXITED | WNOWAIT), 0);
  EXPECT_EQ(info.si_code, CLD_KILLED);
  EXPECT_EQ(info.si_status, SIGINT);
}

}  // namespace
}  // namespace collsim::os
