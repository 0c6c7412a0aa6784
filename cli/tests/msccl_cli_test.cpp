// The `export` and `verify` commands, and XML files as algorithms.
#include <fmt/format.h>

#include "cli/tests/program.hpp"

namespace collsim::test {
namespace {

TEST_F(CommandLine, AnExportedFileVerifiesAndSimulatesAsItsAlgorithm) {
  const auto json = report(
      "export a100:2 -c allgather -a ring:channels=8 --format rccl --placement in-place -o a.xml");
  EXPECT_EQ(json.at("placement"), "in-place");
  EXPECT_EQ(json.at("chunks_per_loop"), 128);
  EXPECT_EQ(report("verify a.xml").at("verified"), true);
  const auto results = report(
                           "compare a100:2 -c allgather -s 64MiB --profile ideal "
                           "-a a.xml:slices=8 -a ring:channels=8,slices=8")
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

TEST_F(CommandLine, VerifyRejectsAFileThatHangsWhenItsChunksGoOneAtATime) {
  std::string text = R"(<algo name="x" proto="Simple" nchannels="1" nchunksperloop="8" ngpus="2" )"
                     R"(coll="allgather" inplace="1" minBytes="0" maxBytes="1073741824">)";
  for (const int rank : {0, 1}) {
    text += fmt::format(R"(<gpu id="{0}" i_chunks="0" o_chunks="8" s_chunks="0">)"
                        R"(<tb id="0" send="{1}" recv="{1}" chan="0">)",
                        rank, 1 - rank);
    for (const int step : {0, 1}) {
      text += fmt::format(R"(<step s="{0}" type="{1}" srcbuf="o" srcoff="{2}" dstbuf="o" )"
                          R"(dstoff="{2}" cnt="4" depid="-1" deps="-1" hasdep="0"/>)",
                          step, step == 0 ? "s" : "r", 4 * (rank ^ step));
    }
    text += "</tb></gpu>";
  }
  write("hang.xml", text + "</algo>");
  const Outcome outcome = run("verify hang.xml");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(contains(outcome.err, "chunks one at a time"));

  // Small calls send a step whole, and an export of the file keeps to them.
  write("small.xml", text.replace(text.find("1073741824"), 10, "65536") + "</algo>");
  EXPECT_EQ(run("verify small.xml").status, 0);
  EXPECT_EQ(
      report("export star:2 -c allgather -a small.xml -o again.xml")["inputs"]["max_size_bytes"],
      65536);
}

TEST_F(CommandLine, VerifyNamesTheRootEvenWithoutItsHint) {
  for (const char* collective : {"broadcast", "reduce"}) {
    ASSERT_EQ(run(fmt::format("export star:4 -c {} --root 2 -a tree -o a.xml", collective)).status,
              0);
    std::string text = read("a.xml");
    write("a.xml", text.erase(text.find(R"( root="2")"), 9));
    EXPECT_TRUE(contains(run("verify a.xml").out, "for root 2 only"));
    EXPECT_EQ(report("verify a.xml").at("root"), 2);
  }
}

TEST_F(CommandLine, ExportTakesTheRuntimeOfTheGpuAndTheProtocolOfAFile) {
  const auto first = report("export mi300x -c reducescatter -a direct --protocol LL -o a.xml");
  EXPECT_EQ(first["inputs"]["runtime"], "rccl");
  EXPECT_EQ(first["runtimes"]["rccl"]["fits"], true);
  const auto second = report("export h100 -c reducescatter -a a.xml -o b.xml");
  EXPECT_EQ(second["inputs"]["runtime"], "msccl");
  EXPECT_EQ(second["protocol"], "LL");
}

TEST_F(CommandLine, ExportRefusesALargeFabricByCountingAlone) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"h100:128 -a ring", "XML elements for a rank"},
      {"h100:64 -a ring", "-a ring:channels=2 may fit at 25% of the bandwidth"},
      {"h100:32 -a ring", "-a ring:channels=4 may fit at 50% of the bandwidth"},
      {"h100:128 -a ring:channels=1", "steps in all"},
      {"h100:128 -a direct", "on the h100's SMs: it needs 1023 or more blocks"}};
  for (const auto& [arguments, words] : cases) {
    const Outcome outcome = run("export " + arguments + " -o x.xml");
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_TRUE(contains(outcome.err, words));
  }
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
      {"export a100:2 -a ring -o x.xml --instances 4", "ring:channels=4 at 50% of the bandwidth"},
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
