// A program that links the library keeps its own signals and limits.
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>

#include "algorithms/registry.hpp"
#include "sim/compare.hpp"
#include "topologies/load_fabric.hpp"
#include "topologies/tests/support.hpp"
#include "validation/runner/run_locally.hpp"

namespace collsim::test {
namespace {

void reap_all(int /*number*/) {
  const int saved = errno;
  while (waitpid(-1, nullptr, WNOHANG) > 0) {
  }
  errno = saved;
}

void simulate_and_run() {
  const Fabric fabric = load_fabric("star:3");
  const Problem problem(fabric, Collective::allreduce);
  CompareRequest request;
  request.sizes = {{1024}, {4096}};
  request.algorithms = {choose_algorithm("ring")};
  EXPECT_EQ(compare(problem, request).results.size(), 2U);
  EXPECT_EQ(real::run_locally(problem, request.algorithms[0], request.sizes,
                              {.repeats = {0, 1, 1}, .timeout = Seconds(120)})
                .size(),
            2U);
}

TEST(HostProgram, KeepsItsSigchldHandler) {
  for (const auto handler : {&reap_all, SIG_IGN}) {
    struct sigaction own{};
    own.sa_handler = handler;  // with no SA_RESTART, so that the signal interrupts waits
    struct sigaction before{};
    sigaction(SIGCHLD, &own, &before);
    simulate_and_run();
    sigaction(SIGCHLD, &before, &own);
    EXPECT_EQ(own.sa_handler, handler);
  }
}

TEST(HostProgram, KeepsItsResourceLimits) {
  for (const auto& [resource, low] :
       {std::pair(RLIMIT_NOFILE, rlim_t{200}), {RLIMIT_STACK, rlim_t{4} << 20U}}) {
    rlimit before{};
    getrlimit(resource, &before);
    rlimit own{low, before.rlim_max};
    ASSERT_EQ(setrlimit(resource, &own), 0);
    simulate_and_run();
    getrlimit(resource, &own);
    setrlimit(resource, &before);
    EXPECT_EQ(own.rlim_cur, low);
  }
}

}  // namespace
}  // namespace collsim::test
