// NCCL as an algorithm: its schedules, their closed form, and the costs that all algorithms pay.
#include <fmt/format.h>

#include <numeric>

#include "algorithms/tests/support.hpp"
#include "base/os/isolation.hpp"
#include "sim/compare.hpp"
#include "sim/nccl/model.hpp"
#include "sim/nccl/protocols.hpp"
#include "sim/simulate.hpp"
#include "topologies/edits.hpp"
#include "topologies/load_fabric.hpp"

namespace collsim::test {
namespace {

using enum Collective;

/// All the GPUs of a preset, with the built-in costs.
struct Cluster {
  explicit Cluster(const std::string& preset, const std::vector<std::string>& edits = {})
      : fabric(apply_edits(load_fabric(preset), edits)),
        profile(resolve_profile("nccl", fabric)),
        model(fabric, Group::everyone(static_cast<int>(fabric.gpus().size()))) {}

  NcclCall call(Collective collective, Bytes size) const {
    return {.collective = collective,
            .size = size,
            .matrix = collective == alltoallv ? matrix : nullptr};
  }
  Prediction predict(const NcclPlan& plan, SimGridDriver driver = SimGridDriver::fastest) {
    return model.predict({&plan, 1}, profile, driver).front();
  }
  Prediction predict(Collective collective, const char* size) {
    return predict(model.plan(call(collective, parse_size(size)), {}, profile));
  }
  Seconds compared(const std::string& algorithm, Collective collective, Bytes size) const {
    return compare(any_problem(fabric, collective),
                   {{size}, {choose_algorithm(algorithm)}, profile})
        .results.at(0)
        .time;
  }

  Fabric fabric;
  Profile profile;
  NcclModel model;
  SharedMatrix matrix =
      matrix_for(alltoallv, std::min(static_cast<int>(fabric.gpus().size()), 1024));
};

const std::vector<std::pair<std::string, std::vector<std::string>>>& clusters() {
  static const std::vector<std::pair<std::string, std::vector<std::string>>> all{
      {"h100", {}},
      {"dgx1", {}},
      {"a100:2", {"fail:gpu=1"}},
      {"gh200:3", {}},
      {"mi300x:2", {}},
      {"gb200:gpus=16", {}},
      {"h100:7,gpus=1", {}},
      {"a100:5,gpus=4,nics=2", {}},
      {"b200:4,gpus=4,sharp=1", {}},
      {"h100:2+a100:1", {}},
      {"h100:3", {"fail:nic=box0.nic3"}},
      {"h100:4", {"scale:link=box1.nic2,bandwidth=0.5"}},
      {"h100:4,gpus=4,sites=2", {}},
      {"h100:6,gpus=4,network=fat-tree,radix=8", {"ecmp:seed=1"}},
      {"h100:6,gpus=4,network=fat-tree,radix=8", {"adaptive"}}};
  return all;
}

TEST(NcclModel, PredictsWhatCompareSimulates) {
  Random random(16);
  for (const auto& [preset, edits] : clusters()) {
    Cluster cluster(preset, edits);
    for (const Collective collective : all_collectives) {
      const auto mantissa = static_cast<std::uint64_t>(random.between(1, 1024));
      const Bytes size{mantissa << random.between(0, 21)};
      const NcclPlan plan = cluster.model.plan(cluster.call(collective, size), {}, cluster.profile);
      const Seconds predicted = cluster.predict(plan).time;
      EXPECT_NEAR(cluster.compared("nccl", collective, size) / predicted, 1, 1e-6) << preset;
      EXPECT_NEAR(cluster.predict(plan, SimGridDriver::supported).time / predicted, 1, 0.03)
          << preset << " " << to_string(collective) << " " << size.count;
    }
  }
}

// Each schedule is verified before it is simulated.
TEST(NcclModel, TheClosedFormOfEveryMethodAgreesWithItsSchedule) {
  std::map<NcclAlgorithm, std::vector<double>> errors;
  for (const auto& [preset, edits] : clusters()) {
    Cluster cluster(preset, edits);
    std::vector<NcclPlan> plans;
    for (const Collective collective : all_collectives) {
      // Where there are slices, two more sizes leave the last of them short.
      const std::string uneven = is_personalised(collective) ? "" : ",3000KiB,13MiB";
      for (const Bytes size : parse_sizes("4KiB,1MiB,32MiB,512MiB" + uneven)) {
        for (const NcclMethod method : cluster.model.methods(cluster.call(collective, size), {})) {
          if (method.protocol != Protocol::ll || size.count <= 1 << 20)
            plans.push_back(cluster.model.plan(cluster.call(collective, size), method));
        }
      }
    }
    for (std::size_t i = 0;
         const Prediction& simulated : cluster.model.predict(plans, cluster.profile)) {
      const NcclPlan& plan = plans[i++];
      if (simulated.closed_form) continue;
      const Profile& costs = cluster.profile.under(protocol_index(cluster.profile, plan.method));
      errors[plan.method.algorithm].push_back(
          std::abs((plan.estimate(costs) / simulated.time) - 1));
      const bool is_tree = plan.method.algorithm == NcclAlgorithm::tree ||
                           plan.method.algorithm == NcclAlgorithm::nvls_tree;
      EXPECT_LT(errors[plan.method.algorithm].back(), is_tree ? 0.2 : 0.12)
          << preset << " " << to_string(plan.call.collective) << " " << to_string(plan.method)
          << " " << plan.call.size.count;
    }
  }
  EXPECT_EQ(errors.size(), 8U);
  for (const auto& [algorithm, all] : errors) {
    EXPECT_LT(std::reduce(all.begin(), all.end()) / static_cast<double>(all.size()), 0.03)
        << to_string(algorithm);
  }
}

// At these sizes the slices are full, so a little more data starts another.
TEST(NcclModel, ALittleMoreDataTakesALittleLonger) {
  for (const auto& [preset, collective, text] :
       std::vector<std::tuple<std::string, Collective, std::string>>{
           {"h100:2", allreduce, "8MiB"},
           {"h100:2", allreduce, "16MiB"},
           {"h100", allreduce, "8MiB"},
           {"gb200:gpus=16", allreduce, "12MiB"},
           {"a100", broadcast, "12MiB"},
           {"a100", reduce, "24MiB"}}) {
    Cluster cluster(preset);
    const Bytes size = parse_size(text);
    const NcclPlan full = cluster.model.plan({collective, size}, {}, cluster.profile);
    const NcclPlan more = cluster.model.plan({collective, {size.count / 16 * 17}}, full.method);
    ASSERT_EQ(more.slice_count(), full.slice_count() + 1) << preset << " " << text;
    const Profile& costs = cluster.profile.under(protocol_index(cluster.profile, full.method));
    for (const double ratio : {cluster.predict(more).time / cluster.predict(full).time,
                               more.estimate(costs) / full.estimate(costs)}) {
      EXPECT_GE(ratio, 1) << preset << " " << text;
      EXPECT_LT(ratio, 1.1) << preset << " " << text;
    }
  }
}

TEST(NcclModel, GivesUpASimulationThatIsTooMuchWork) {
  Cluster cluster("h100:8,gpus=1");
  const NcclPlan plan =
      cluster.model.plan({allreduce, parse_size("16MiB")}, {NcclAlgorithm::tree, Protocol::ll128});
  const Job job = cluster.model.job(plan, cluster.profile);
  const auto within = [&](std::uint64_t effort) {
    return run_isolated([&] {
      return simulate_within(job, cluster.fabric, cluster.profile, effort).value_or(Simulation{});
    });
  };
  const Simulation whole = within(1'000'000'000);
  EXPECT_EQ(whole.time, cluster.predict(plan).time);
  EXPECT_EQ(within(whole.effort).time, whole.time);
  EXPECT_EQ(within(whole.effort / 2).time, Seconds{});
}

// `compare` verifies each schedule, and fails on a time that beats the bound.
TEST(NcclModel, RunsOnAnyGroupAndRoot) {
  Random random(7);
  for (const auto& [preset, edits] : clusters()) {
    const Fabric fabric = apply_edits(load_fabric(preset), edits);
    for (const Collective collective : all_collectives) {
      const Problem problem =
          random_problem(random, fabric, collective,
                         random.between(1, std::min<int>(8, std::ssize(fabric.gpus()))), false);
      EXPECT_NO_THROW(compare(
          problem,
          {parse_sizes("3,1MiB,256MiB"), {choose_algorithm("nccl")}, default_profile(fabric)}))
          << preset << " " << to_string(collective);
    }
  }
}

TEST(NcclModel, NoTimeIsBelowTheLatencyOfALinkThatItMustCross) {
  for (const int boxes : {4, 96}) {
    for (const int leaf : {0, 1}) {
      Cluster cluster(fmt::format("h100:{},oversubscription=2,nodes-per-leaf=2", boxes),
                      {fmt::format("set:link=*.leaf{}~net0,latency=10ms", leaf)});
      for (const Collective collective : all_collectives) {
        if (collective == alltoallv && boxes > 4) continue;  // slow to route
        const Prediction prediction = cluster.predict(collective, "1KiB");
        EXPECT_GE(prediction.low, Seconds(0.01)) << boxes << " " << to_string(collective);
      }
    }
  }
}

TEST(NcclModel, EcmpCollisionsSlowItAndAdaptiveRoutingDoesNot) {
  const auto time = [](const std::vector<std::string>& edits) {
    return Cluster("h100:8,network=fat-tree,radix=16", edits).predict(alltoall, "1GiB").time;
  };
  EXPECT_GT(time({"ecmp:seed=1"}), time({"adaptive"}) * 1.1);
  EXPECT_LT(time({"adaptive"}), time({}) * 1.01);
}

TEST(NcclModel, ALargeAlltoallIsLimitedByTheWeakestLeafWhereverItIs) {
  for (const char* leaf : {"0", "11"}) {
    Cluster cluster("h100:80,oversubscription=2,nodes-per-leaf=4",
                    {fmt::format("scale:link=*.leaf{}~net0,bandwidth=0.25", leaf)});
    const double algbw = 200e9 * 640 / (32 * 608);
    EXPECT_NEAR(cluster.predict(alltoall, "16GiB").ideal.count() * algbw / (16ULL << 30U), 1, 1e-3);
  }
}

TEST(NcclModel, RingsFillAMeshOfFour) {
  const Prediction prediction = Cluster("gh200").predict(allreduce, "4GiB");
  EXPECT_NEAR(prediction.ideal.count() / (1.5 * (4ULL << 30U) / 450e9), 1, 0.02);
}

TEST(NcclModel, TheLimitOfAThreadBlockBindsOtherAlgorithmsToo) {
  const Cluster cluster("h100");
  const Bytes size = parse_size("1GiB");
  const double rate = cluster.profile.nccl->channel_rate * 1e9;
  for (const char* algorithm : {"ring:channels=2", "nccl:channels=2"}) {
    EXPECT_NEAR(cluster.compared(algorithm, allgather, size).count() /
                    (7.0 / 8 * static_cast<double>(size.count) / (2 * rate)),
                1, 0.15)
        << algorithm;
  }
}

TEST(NcclModel, AHandoverToANicOverlapsTheTransfer) {
  const Fabric fabric = load_fabric("star:2,bandwidth=1GB/s,latency=0us");
  const Schedule schedule = schedule_of("ring:channels=1", Problem(fabric, broadcast));
  const auto time = [&](double channel_rate, SimGridDriver driver) {
    const Profile profile{.other_classes = {Seconds(10e-6)},
                          .channel_rate = gigabytes_per_second(channel_rate)};
    return microseconds(simulate(schedule, fabric, profile, {400'000}, 4, driver).time);
  };
  for (const SimGridDriver driver : {SimGridDriver::fastest, SimGridDriver::supported}) {
    EXPECT_NEAR(time(2, driver), (4 * 100) + 10, 1e-6);
    EXPECT_NEAR(time(0.5, driver), 4 * (200 + 10), 1e-6);
  }
}

TEST(NcclModel, SharpPaysForSoftwareOnceWhateverItsTiers) {
  const auto time = [](const char* preset) {
    Cluster cluster(preset);
    return cluster
        .predict(cluster.model.plan({allreduce, {1024}},
                                    {NcclAlgorithm::collnet_chain, Protocol::simple}))
        .time;
  };
  const Seconds added = time("h100:16,gpus=1,sharp=1,network=fat-tree,radix=4") -
                        time("h100:16,gpus=1,sharp=1,network=fat-tree");
  EXPECT_GT(added, Seconds{});
  EXPECT_LT(added, Seconds(5.5e-6));
}

TEST(NcclModel, ASlightChangeToALinkOrTheOrderOfRanksChangesTheTimeSlightly) {
  for (const char* preset : {"mi300x:2", "mi250:2", "h100:4"}) {
    const Seconds healthy = Cluster(preset).predict(allgather, "1GiB").time;
    for (const char* edit : {"scale:link=box1.gpu3,bandwidth=0.99", "shuffle:seed=1",
                             "scale:link=box0.gpu0,bandwidth=1.01"}) {
      EXPECT_NEAR(Cluster(preset, {edit}).predict(allgather, "1GiB").time / healthy, 1, 0.02)
          << preset << " " << edit;
    }
  }
}

TEST(NcclModel, ANicThatItLeavesOutCarriesNothing) {
  const auto time = [](const std::string& edit) {
    return Cluster("h100:4,sharp=1", {edit}).predict(allreduce, "1GiB").time;
  };
  EXPECT_LT(time("scale:link=box1.nic3,bandwidth=0.01"), time("fail:nic=box1.nic3") * 2);
}

TEST(NcclModel, AdaptiveRoutingPaysTheSlowestSpine) {
  for (const char* spine : {"0", "1"}) {
    Cluster cluster("h100:4,network=fat-tree,radix=16",
                    {"adaptive", fmt::format("set:link=leaf0~spine{},latency=10ms", spine)});
    EXPECT_GT(cluster.predict(allreduce, "1KiB").time, Seconds(0.02));
  }
}

TEST(NcclModel, ALargeAlltoallSeesWhatASmallOneDoes) {
  for (const char* edit : {"scale:link=box7.gpu3~box7.nvswitch,bandwidth=0.01",
                           "set:link=box7.nic3~net0,latency=10ms"}) {
    EXPECT_NEAR(Cluster("h100:65", {edit}).predict(alltoall, "256MiB").time /
                    Cluster("h100:64", {edit}).predict(alltoall, "256MiB").time,
                1, 0.2)
        << edit;
  }
}

TEST(NcclModel, ALargeAlltoallSeesEcmpOrIsRefused) {
  const auto time = [](const char* preset, const std::vector<std::string>& edits) {
    return Cluster(preset, edits).predict(alltoall, "16GiB").time;
  };
  const char* preset = "h100:66,network=fat-tree";
  EXPECT_GT(time(preset, {"ecmp:seed=1"}), time(preset, {}) * 1.02);
  EXPECT_TRUE(fails_with([&] { time("h100:200,network=fat-tree", {"ecmp:seed=1"}); }, "messages"));
}

TEST(NcclModel, RoutesFromPortToPortGiveAProvedScheduleAtFullSpeed) {
  Cluster cluster("h100:264,network=rail");
  const NcclPlan tree =
      cluster.model.plan({allreduce, {1 << 20}}, {NcclAlgorithm::tree, Protocol::ll});
  EXPECT_NO_THROW(cluster.model.job(tree, cluster.profile));
  const NcclPlan ring = cluster.model.plan({allgather, {1ULL << 40U}}, NcclMethod{});
  EXPECT_NEAR(ring.estimate({}).count() * 400e9 / (1ULL << 40U), 1, 0.01);
}

TEST(NcclModel, AFitHoldsOnlyForItsOwnTransport) {
  const Profile fitted = read_profile(R"({"nccl": {"classes": {"net": {"hop": "9us"}}, "fit":
      {"error": 0.02, "ranks": 16, "boxes": 2, "smallest": 8, "largest": 8, "transport": "efa"}}})");
  const auto hop = [&](std::optional<NetworkTransport> transport) {
    Fabric fabric = load_fabric("h100:2");
    fabric.transport = transport;
    return with_protocols(fitted, fabric).nccl->classes.at("net").hop;
  };
  EXPECT_NEAR(hop(std::nullopt), 9, 1e-9);
  EXPECT_NEAR(hop(NetworkTransport::efa), 9, 1e-9);
  EXPECT_GT(hop(NetworkTransport::tcp), 50);
}

TEST(NcclModel, EachTransportHasItsOwnCosts) {
  const auto time = [](NetworkTransport transport, const char* size) {
    Fabric fabric = load_fabric("a100:2");
    fabric.transport = transport;
    return compare(Problem(fabric, allgather),
                   {{parse_size(size)}, {choose_algorithm("nccl")}, default_profile(fabric)})
        .results.at(0)
        .time;
  };
  EXPECT_GT(time(NetworkTransport::efa, "1KiB"), time(NetworkTransport::ib, "1KiB") * 2);
  EXPECT_GT(time(NetworkTransport::tcp, "1GiB"), time(NetworkTransport::ib, "1GiB") * 3);
}

TEST(NcclModel, KeepsToNvlinkAndFindsTheNics) {
  const Fabric fabric =
      load_fabric(COLLSIM_SOURCE_DIR "/examples/host.xml", {.network = {.nodes = 3, .nics = 4}});
  const NcclLayout layout = NcclModel(fabric, Group::everyone(24)).layout();
  EXPECT_EQ(layout.boxes, 3);
  EXPECT_NEAR(layout.inside.value_or(Tier{}).rate, 450, 1e-6);
  EXPECT_EQ(layout.across.value_or(Tier{}).rate, 200);
  EXPECT_EQ(layout.across.value_or(Tier{}).ports, 4);
  EXPECT_TRUE(layout.nvls);
}

TEST(NcclModel, RealGpusDefaultToItAndIdealStaysFree) {
  const Fabric fabric = load_fabric("a100");
  EXPECT_EQ(default_profile(load_fabric("star")).name, "ideal");
  EXPECT_FALSE(resolve_profile("ideal", fabric).has_plain_costs());
  const CompareRequest request{
      parse_sizes("1KiB,1GiB"), {choose_algorithm("ring")}, default_profile(fabric)};
  const Comparison comparison = compare(Problem(fabric, allreduce), request);
  EXPECT_EQ(request.profile.under(comparison.results[0].timing.protocol).name, "ll");
  EXPECT_EQ(request.profile.under(comparison.results[1].timing.protocol).name, "simple");
  const Job job = job_of(comparison, 0);
  EXPECT_EQ(simulate_together({&job, 1}, fabric, request.profile, false).jobs[0].time,
            comparison.results[0].time);
}

}  // namespace
}  // namespace collsim::test
