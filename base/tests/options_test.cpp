// Parsing of NAME:key=value specs.
#include "base/options.hpp"

#include "base/tests/support.hpp"

namespace collsim::test {
namespace {

TEST(Options, ABareValueGoesToTheFirstKeyAndMistakesAreNamed) {
  const std::vector<OptionInfo> known{{"nodes", "1", ""}, {"net-latency", "1us", ""}};
  const Options options("x:3,NET_latency=2us", known);
  EXPECT_EQ(options.integer("nodes", 1, 9), 3);
  EXPECT_EQ(options.time("net-latency"), parse_time("2us"));
  EXPECT_TRUE(fails_with([&] { options.integer("nodes", 1, 2); }, "nodes: \"3\" is not"));
  EXPECT_TRUE(fails_with([&] { return Options("x:node=3", known); }, "did you mean \"nodes\""));
  EXPECT_TRUE(fails_with([&] { return Options("x:3,nodes=4", known); }, "twice"));
  EXPECT_TRUE(fails_with([&] { return Options("x:3,4", known); }, "key=value"));
}

}  // namespace
}  // namespace collsim::test
