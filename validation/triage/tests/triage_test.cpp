// The verdicts of triage, on logs made from the model of NCCL.
#include "validation/triage/triage.hpp"

#include "base/text.hpp"
#include "validation/triage/tests/support.hpp"

namespace collsim::test {
namespace {

using enum Collective;

TEST(Triage, APortThatIsListedTwiceIsNotMissed) {
  std::string dump = "<system><cpu>";
  for (int i = 0; i < 4; ++i) {
    dump += fmt::format(R"(<pci busid="s{0}" link_speed="16 GT/s">
      <pci busid="g{0}" link_speed="16 GT/s"><gpu dev="{0}" sm="80">
        <nvlink count="12" tclass="0x068000"/></gpu></pci>
      <pci busid="n{0}" link_speed="16 GT/s"><nic>
        <net name="mlx5_{0}" speed="100000" port="1" guid="0xa{1}"/></nic></pci></pci>)",
                        i, i / 2);
  }
  EXPECT_TRUE(said_of(dump + "</cpu></system>",
                      "NCCL_ALGO=Ring all_reduce_perf\n"
                      "4294967296 1073741824 float sum -1 313175 13.71 24.00 0\n",
                      on_hosts(2))
                  .starts_with("Healthy"));
}

std::string verdict_on(const std::string& described, const MeasurementLog& log) {
  TriageRequest request = request_for(described, {});
  request.fabric_name = described;
  request.logs = {{"log", log}};
  const Triage found = triage(request);
  const std::vector<TriageSection>& sections = found.runs.at(0).sections;
  for (const TriageRow& row : sections.at(0).rows) {
    EXPECT_NEAR(
        (row.fabric + row.algorithm + row.protocol + row.unexplained) / row.logged->measured, 1,
        1e-9);
    EXPECT_GE(std::min(row.algorithm, row.protocol), Seconds{});
  }
  return text_of(sections[0].diagnosis);
}

std::string verdict(const std::string& real, const std::string& described) {
  return verdict_on(described, predicted_log(real, {allreduce}));
}

TEST(Triage, NamesTheFault) {
  EXPECT_TRUE(contains(verdict("h100:4", "h100:4"), "Healthy"));
  EXPECT_TRUE(
      contains(verdict("h100:4,nics=4", "h100:4"), "this is what 4 of your 8 NICs would give"));
  EXPECT_TRUE(contains(verdict("h100:nvls=0", "h100"), "NVLS off"));
  EXPECT_TRUE(contains(verdict("h100", "h100"), "Switches that reduce (NVLS) explain it"));
  EXPECT_TRUE(
      contains(verdict("h100:4", "h100:4,nics=2"), "more or faster links than the fabric says"));
  EXPECT_TRUE(
      fails_with([] { verdict("h100:2", "h100"); },
                 "the log has 16 ranks, but h100 has 8; if that is one host, add --nodes 2"));
}

TEST(Triage, DoesNotPassOverALargestSizeThatAloneIsSlow) {
  MeasurementLog log = predicted_log("h100:4", {allreduce});
  std::vector<Sample>& points = log.series[0].points;
  const Sample largest = points.back();
  for (const int factor : {2, 4}) {
    points.push_back(largest);
    points.back().size.count *= factor;
    points.back().time *= factor;
  }
  EXPECT_FALSE(contains(verdict_on("h100:4", log), "largest size"));
  points.back().time *= 1.6;
  EXPECT_TRUE(contains(verdict_on("h100:4", log), "But the largest size is slow"));
}

TEST(Triage, BlamesNoLinkOnSizesThatAreMostlyLatency) {
  MeasurementLog log = predicted_log("h100:10,nics=4", {allreduce});
  std::erase_if(log.series[0].points,
                [](const Sample& point) { return point.size.count > 32 << 20; });
  for (Sample& point : log.series[0].points) point.time *= 1.6;
  EXPECT_TRUE(verdict_on("h100:10", log).starts_with("Unclear"));
}

}  // namespace
}  // namespace collsim::test
