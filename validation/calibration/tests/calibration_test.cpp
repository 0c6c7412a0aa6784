#include <cmath>

#include "algorithms/tests/support.hpp"
#include "base/text.hpp"
#include "sim/nccl/protocols.hpp"
#include "sim/simulate.hpp"
#include "topologies/edits.hpp"
#include "topologies/load_fabric.hpp"
#include "validation/calibration/reports.hpp"

namespace collsim::test {
namespace {

using enum Collective;

Experiment on(const std::string& preset, const MeasurementLog& log) {
  const auto fabric = std::make_shared<const Fabric>(load_fabric(preset));
  Experiment experiment{preset, "log", fabric,
                        Group::everyone(static_cast<int>(fabric->gpus().size()))};
  add_cases(experiment, log, {});
  return experiment;
}

/// The log that a machine with these costs would write.
MeasurementLog log_of(const std::string& preset, NcclCosts costs,
                      const std::vector<Collective>& collectives) {
  const Fabric fabric = load_fabric(preset);
  const Layout layout = find_layout(Problem(fabric, allreduce));
  add_default_classes(costs, layout);
  MeasurementLog log;
  for (const Collective collective : collectives) {
    log.series.push_back({{.collectives = {to_string(collective)},
                           .least_ranks = layout.ranks,
                           .most_ranks = layout.ranks}});
    for (const Bytes size : parse_sizes("1KiB..4GiB"))
      log.series.back().points.push_back(
          {size, predict(layout, costs, {collective, size}, costs.choices).time});
  }
  return log;
}

std::string status_of(const Calibration& calibration, const std::string& name) {
  return std::ranges::find(calibration.values, name, &FittedValue::name)->status;
}

TEST(Experiment, AForcedAlgorithmHoldsOnlyForItsRowsAndItsCollective) {
  const auto log = [](const std::string& value) {
    return read_measurements(
        fmt::format("$ NCCL_ALGO={0} all_reduce_perf\n{1}$ all_reduce_perf\n{1}", value,
                    "8 2 float sum -1 256.5 0.00 0.00 0\n"));
  };
  for (const char* value : {"Ring", "\"tree;allreduce:ring\""}) {
    const Experiment experiment = on("h100:2", log(value));
    EXPECT_EQ(experiment.cases.at(0).forced.value_or(Choices{}).algorithm_list(), "ring");
    EXPECT_FALSE(experiment.cases.at(1).forced);
    EXPECT_TRUE(contains(listed(experiment.notes), "in 1 of its 2 rows"));
  }
  EXPECT_FALSE(on("h100:2", log("allgather:ring")).cases.at(0).forced);
}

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
  Experiment experiment{"dump", "log",
                        std::make_shared<const Fabric>(
                            read_fabric(dump + "</cpu></system>", {.network = {.nodes = 2}})),
                        Group::everyone(8)};
  add_cases(experiment,
            read_measurements("NCCL_ALGO=Ring all_reduce_perf\n"
                              "4294967296 1073741824 float sum -1 313175 13.71 24.00 0\n"),
            {});
  const TriageSection section = triage(experiment, default_profile(*experiment.fabric)).at(0);
  EXPECT_TRUE(contains(section.diagnosis.at(0), "Healthy"));
}

TEST(Calibrate, RecoversAMachineDespiteStrayRowsAndPredictsALargerOne) {
  NcclCosts truth = default_nccl_costs(Generation::ampere);
  truth.launch = 11;
  truth.classes["net"] = default_link_costs(LinkKind::network, Generation::ampere);
  truth.classes["net"].hop = 17;
  truth.classes["net"].efficiency = 0.6;
  MeasurementLog two = log_of("a100:2,gpus=4,nics=2,planes=1", truth, {allreduce, allgather});
  two.series[0].points[3].time *= 9;
  two.series[1].points[20].time *= 4;
  const std::vector experiments{on("a100:gpus=4", log_of("a100:gpus=4", truth, {allreduce})),
                                on("a100:2,gpus=4,nics=2,planes=1", two)};
  const Calibration calibration = calibrate(experiments);
  const Profile saved = read_profile(profile_file(calibration));
  EXPECT_NEAR(saved.nccl->classes.at("net").efficiency, 0.6, 0.02);
  EXPECT_NEAR(saved.nccl->classes.at("net").hop, 17, 1);
  EXPECT_EQ(status_of(calibration, "net.pairs_share"), "default");
  EXPECT_EQ(saved.nccl->classes.at("net").pairs_share, truth.classes["net"].pairs_share);
  const std::string large = "a100:256,gpus=4,nics=2,planes=1";
  const Experiment left_out = on(large, log_of(large, truth, {allreduce, allgather}));
  EXPECT_LT(mean_error(left_out, saved), 0.05);
  EXPECT_GT(mean_error(left_out, usual_nccl_profile(Generation::ampere)), 0.4);
}

TEST(Calibrate, NoticesAForcedProtocol) {
  NcclCosts truth = default_nccl_costs(Generation::ampere);
  truth.choices.restrict_protocols("simple");
  const std::vector experiments{on("a100", log_of("a100", truth, {allreduce}))};
  EXPECT_EQ(calibrate(experiments).profile.nccl->choices.protocol_list(), "simple");
}

TEST(Calibrate, FitsOurOwnRunsThroughTheSimulator) {
  const Fabric fabric = load_fabric("star:3");
  const Profile truth{.launch = Seconds(4e-6), .other_classes = {Seconds(30e-6), 0.05}};
  MeasurementLog log;
  for (const Collective collective : {allgather, broadcast}) {
    const std::string spec = collective == allgather ? "ring" : "star";
    log.series.push_back({{.collectives = {to_string(collective)}, .algorithm = spec}});
    for (const Bytes size : parse_sizes("3KiB,96KiB,3MiB"))
      log.series.back().points.push_back(
          {size,
           simulate(schedule_of(spec, Problem(fabric, collective)), fabric, truth, size, 1).time});
  }
  const std::vector experiments{on("star:3", log)};
  const Calibration calibration = calibrate(experiments);
  EXPECT_NEAR(calibration.profile.costs(fabric.links().front()).efficiency, 0.05, 0.002);
  EXPECT_EQ(status_of(calibration, "reduce_rate"), "default");
}

std::string verdict(const std::string& real, const std::string& described) {
  const Experiment experiment =
      on(described, log_of(real, default_nccl_costs(Generation::hopper), {allreduce}));
  const std::vector<TriageSection> sections =
      triage(experiment, usual_nccl_profile(Generation::hopper));
  for (const TriageRow& row : sections.at(0).rows) {
    EXPECT_NEAR((row.fabric + row.algorithm + row.protocol + row.unexplained) / row.one->measured,
                1, 1e-9);
    EXPECT_GE(std::min(row.algorithm, row.protocol), Seconds{});
  }
  return listed(sections[0].diagnosis);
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

TEST(Triage, BlamesNoLinkOnSizesThatAreMostlyLatency) {
  MeasurementLog log =
      log_of("h100:10,nics=4", default_nccl_costs(Generation::hopper), {allreduce});
  std::erase_if(log.series[0].points,
                [](const Sample& point) { return point.size.count > 32 << 20; });
  for (Sample& point : log.series[0].points) point.time *= 1.3;
  const Experiment experiment = on("h100:10", log);
  EXPECT_TRUE(
      contains(listed(triage(experiment, usual_nccl_profile(Generation::hopper)).at(0).diagnosis),
               "Unclear"));
}

TEST(Calibrate, ANetworksCostsServeOneOfAnotherName) {
  const Fabric fabric = load_fabric("a100:2");
  const Layout layout = find_layout(Problem(fabric, allreduce));
  NcclCosts costs = default_nccl_costs(Generation::ampere);
  costs.classes["ib"] = {.efficiency = 0.31};
  const Profile profile{.nccl = std::make_shared<const NcclCosts>(costs)};
  EXPECT_EQ(nccl_costs_for(profile, layout).classes.at("net").efficiency, 0.31);
}

TEST(Layout, AnAlltoallIsHeldByTheWeakestLeafWhereverItIs) {
  for (const char* leaf : {"0", "2"}) {
    const Fabric fabric =
        apply_edits(load_fabric("h100:16,oversubscription=2,nodes-per-leaf=4"),
                    {fmt::format("scale:link=*.leaf{}~net0,bandwidth=0.25", leaf)});
    EXPECT_NEAR(find_layout(Problem(fabric, alltoall)).across.value_or(Tier{}).pairs_rate,
                200.0 * 128 / (32 * 96), 1e-9);
  }
}

TEST(Tune, CoversEverySizeWithWordsThatTheTunerKnows) {
  const Fabric fabric = load_fabric("h100:4");
  const Layout layout = find_layout(Problem(fabric, allreduce));
  const NcclCosts costs = nccl_costs_for(usual_nccl_profile(layout.generation), layout);
  const std::vector<TunerRow> rows = tune(layout, costs);
  std::map<Collective, std::uint64_t> next;
  for (const TunerRow& row : rows) {
    EXPECT_EQ(std::exchange(next[row.collective], row.most_bytes + 1), row.least_bytes);
    EXPECT_TRUE(row.collective == allreduce || row.method.algorithm == NcclAlgorithm::ring);
    const Call call{row.collective, {std::min(row.most_bytes, (row.least_bytes * 2) + 1)}};
    EXPECT_LE(predict(layout, costs, call, row.method).time,
              predict(layout, costs, call, Choices{.fastest = true}).time * 1.02);
  }
  EXPECT_EQ(next.size(), 5U);
  const std::string file = tuner_file(std::array{TunerShape{layout.boxes, layout.ranks, rows}});
  for (const auto& [collective, end] : next) EXPECT_EQ(end, std::uint64_t{1} << 63);
  EXPECT_TRUE(file.starts_with(fmt::format("allreduce,0,{},tree,ll,0,4,32\n", rows[0].most_bytes)));
}

TEST(Accuracy, FourGpusFollowFromTwoAndEight) {
  SKIP_WITHOUT_CORPUS();
  for (const auto& [gpu, file] : {std::pair("a100", "a100_sxm_nccl2.27.3.csv"),
                                  std::pair("h100", "h100_sxm_nccl2.29.2.csv")}) {
    const MeasurementLog log = load_measurements(corpus_file(fmt::format("nccl-tables/{}", file)));
    const std::vector fitted{on(fmt::format("{}:gpus=2", gpu), log), on(gpu, log)};
    EXPECT_LT(mean_error(on(fmt::format("{}:gpus=4", gpu), log), calibrate(fitted).profile), 0.08)
        << gpu;
  }
}

TEST(Accuracy, TenBoxesOfEightFollowFromSmallerRuns) {
  SKIP_WITHOUT_CORPUS();
  const auto run = [](int nodes, int gpus) {
    return on(fmt::format("h100:{},gpus={}", nodes, gpus),
              load_measurements(corpus_file(
                  fmt::format("nccl-tests/h100-cluster/five_n{}_g{}.log", nodes, gpus))));
  };
  EXPECT_LT(
      mean_error(run(10, 8), calibrate(std::vector{run(1, 4), run(1, 8), run(10, 1)}).profile),
      0.1);
}

TEST(Accuracy, OtherCollectivesFollowFromAllreduce) {
  SKIP_WITHOUT_CORPUS();
  const auto h800 = [](const char* name) {
    return on(
        "h100:nvlink=200GB/s",
        load_measurements(corpus_file(fmt::format("nccl-tests/ring-simple/h800_{}_n1.log", name))));
  };
  const Profile profile = calibrate(std::vector{h800("all_reduce")}).profile;
  for (const char* name : {"all_gather", "reduce_scatter"})
    EXPECT_LT(mean_error(h800(name), profile), 0.1) << name;
}

}  // namespace
}  // namespace collsim::test
