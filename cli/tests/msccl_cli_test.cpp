#include "cli/tests/program.hpp"

namespace collsim::test {
namespace {

TEST_F(CommandLine, AnExportedFileVerifiesAndSimulatesAsItsAlgorithm) {
  const auto json = report(
      "export a100:2 -c allgather -a ring:channels=8 --format rccl --placement in-place -o a.xml");
  EXPECT_EQ(json.at("placement"), "in-place");
  EXPECT_EQ(json.at("chunks_per_loop"), 128);
  EXPECT_EQ(report("verify a.xml").at("verified"), true);
  const auto results =
      report("compare a100:2 -c allgather -s 64MiB -a a.xml:slices=8 -a ring:channels=8,slices=8")
          .at("results");
  EXPECT_NEAR(results.at(0).at("time_us"), results.at(1).at("time_us"), 1e-6);
  EXPECT_EQ(
      report("export a100:2 -c allgather -a a.xml --instances 2 -o b.xml").at("chunks_per_loop"),
      256);
}

TEST_F(CommandLine, VerifyTellsAWrongFileFromAnIllFormedOne) {
  ASSERT_EQ(run("export star:3 -a ring -o - >good.xml").status, 0);
  EXPECT_EQ(run("verify good.xml").status, 0);
  std::string text = read("good.xml");
  write("cut.xml", text.substr(0, text.size() / 2));
  write("wrong.xml", text.replace(text.find("rrcs"), 4, "rcs"));
  const Outcome wrong = run("verify wrong.xml --json -");
  EXPECT_EQ(wrong.status, 1);
  EXPECT_TRUE(contains(wrong.err, "rank 0, block 0, step 2"));
  EXPECT_EQ(nlohmann::json::parse(wrong.out).at("verified"), false);
  EXPECT_EQ(run("compare star:3 -a wrong.xml").status, 1);
  EXPECT_EQ(run("verify cut.xml").status, 2);
  EXPECT_EQ(run("verify absent.xml").status, 2);
}

TEST_F(CommandLine, ExportRefusesBadUsageAndWritesNothing) {
  ASSERT_EQ(run("export star:3 -a ring -o in.xml").status, 0);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"export star:3 -o x.xml", "--algorithm is missing"},
      {"export star:3 -a ring", "--output is missing"},
      {"export star:3 -a ring -o x.xml --format nccl", "unknown format"},
      {"export star:3 -a ring -o x.xml --json ./x.xml", "--json and --output are both"},
      {"export star:3 -a ring -o x.xml --min-size 2M --max-size 1M", "is above --max-size"},
      {"export star:3 -a ring -o x.xml --instances 40", "it fits with --instances 20"},
      {"export star:3 -a in.xml -o x.xml --placement in-place", "runs out-of-place only"},
      {"export star:4 -a in.xml -o x.xml", "in.xml: the file is for 3 ranks, not 4"},
      {"export star:3 -a in.xml -o in.xml", "it is an input"},
      {"compare star:3 -a in.xml --json in.xml", "it is an input"},
      {"compare star:3 -a in.xml -c reduce", "give --collective allreduce"}};
  for (const auto& [arguments, words] : cases) {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_TRUE(contains(outcome.err, words));
    EXPECT_FALSE(exists(folder / "x.xml")) << arguments;
  }
}

}  // namespace
}  // namespace collsim::test
