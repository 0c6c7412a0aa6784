// Tasks in forked processes.
#include "base/os/isolation.hpp"

#include <csignal>

#include "base/tests/support.hpp"

namespace collsim::test {
namespace {

TEST(Isolation, ReturnsResultsAndErrorsAndSurvivesAKilledTask) {
  std::vector<std::size_t> lengths(5);
  run_in_processes(
      5, 2, [](int i) { return std::string(i * 100'000UL, 'x'); },
      [&](int i, const std::string& reply) { lengths[i] = reply.size(); });
  EXPECT_EQ(lengths, (std::vector<std::size_t>{0, 100'000, 200'000, 300'000, 400'000}));
  EXPECT_TRUE(fails_with([] { run_isolated([]() -> int { throw InputError("why"); }); }, "why"));
  EXPECT_TRUE(
      fails_with<RunError>([] { run_isolated([] { return std::raise(SIGKILL); }); }, "signal 9"));
}

}  // namespace
}  // namespace collsim::test
