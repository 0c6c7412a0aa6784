// Tests fabric edits, ECMP, `whatif` against brute force, and a sweep's winning ranges.
#include "sim/whatif/whatif.hpp"

#include <fmt/format.h>

#include <bit>
#include <map>
#include <set>

#include "algorithms/registry.hpp"
#include "algorithms/selection.hpp"
#include "sim/sweep/winners.hpp"
#include "topologies/cables.hpp"
#include "topologies/load_fabric.hpp"
#include "topologies/routing/ecmp.hpp"
#include "topologies/tests/support.hpp"

namespace collsim::test {
namespace {

Fabric edited(const std::string& preset, const std::vector<std::string>& edits) {
  return apply_edits(load_fabric(preset), edits);
}

TEST(Edits, ChangeOnlyWhatTheyMatch) {
  const Fabric fabric = edited(
      "a100:2", {"scale:link=box0.nic[01]~net*,bandwidth=0.5,latency=0", "fail:nic=box1.nic7",
                 "set:class=nvlink,link=box1.*,bandwidth=100GB/s", "fail:link=net0~box1.nic0"});
  EXPECT_EQ(gigabytes_between(fabric, "box0.nic0", "net0"), 12.5);
  EXPECT_EQ(gigabytes_between(fabric, "net1", "box0.nic1"), 12.5);
  EXPECT_EQ(gigabytes_between(fabric, "box0.nic2", "net0"), 25);
  EXPECT_EQ(gigabytes_between(fabric, "box1.gpu3", "box1.nvswitch"), 100);
  EXPECT_EQ(gigabytes_between(fabric, "box1.gpu3", "box1.nic3"), 25);
  EXPECT_EQ(gigabytes_between(fabric, "box0.gpu3", "box0.nvswitch"), 300);
  EXPECT_EQ(gigabytes_between(fabric, "box1.nic0", "net0"), 0);
  EXPECT_EQ(fabric.links().size(), 2U * (48 - 3));
  EXPECT_EQ(std::ranges::count(fabric.links(), Seconds{}, &Link::latency), 4);
}

TEST(Edits, ThatAreWrongOrMatchNothingAreErrors) {
  for (const auto& [edit, words] : std::vector<std::pair<std::string, std::string>>{
           {"fial:nic=x", "did you mean \"fail\""},
           {"fail", "say what fails"},
           {"fail:nic=box0.nic8", "no nic matches"},
           {"fail:switch=box0.nic0", "no switch matches"},
           {"fail:link=box0.gpu0~box1.gpu0", "no link matches"},
           {"fail:link=box0.gpu0~box0.nic0#2", "no link matches"},
           {"fail:gpu=16", "rank"},
           {"fail:gpu=*", "leaves no GPU"},
           {"scale:class=nett,bandwidth=2", "did you mean \"net\""},
           {"scale:class=net,link=box0.gpu0,bandwidth=2", "no link matches class"},
           {"scale:class=net", "give a factor"},
           {"scale:bandwidth=0", "bandwidth"},
           {"set:bandwidth=25", "has no unit"},
           {"ecmp:seed=1", "matches nothing"}}) {
    EXPECT_TRUE(fails_with([&edit = edit] { edited("a100:2", {edit}); }, words)) << edit;
  }
}

TEST(Edits, NameAnyOneCable) {
  Fabric fabric;
  for (const char* name : {"a,b", "g[0]", "g0", "*", "x~y#1 ", "\\"}) fabric.add_node({name});
  for (int i = 0; i < 18; ++i)
    fabric.add_link(NodeId(i % 6), NodeId((i + 1) % 6), {gigabytes_per_second(i + 1)});
  for (const Cable& cable : cables_of(fabric)) {
    const EditedFabric result = apply_edit(fabric, "fail:link=" + cable_pattern(fabric, cable));
    EXPECT_EQ(result.fabric.links().size(), 34U);
    EXPECT_FALSE(result.links[cable.link].valid());
  }
  EXPECT_EQ(apply_edit(fabric, "fail:gpu=g[0]").fabric.failed_ranks, std::vector{1});
}

TEST(Edits, RanksKeepTheirNumbersWhenAGpuFails) {
  const Fabric fabric = edited("star:8", {"fail:gpu=2", "fail:gpu=5", "fail:gpu=gpu0"});
  const Selection chosen = select_ranks(fabric, Collective::broadcast, "7-2", "3");
  const Problem problem(fabric, chosen.group, Collective::broadcast, chosen.root);
  std::string names;
  for (const NodeId node : problem.nodes()) names += fabric.node(node).id;
  EXPECT_EQ(names, "gpu7gpu6gpu4gpu3");
  EXPECT_EQ(fabric.node(problem.node(problem.root())).id, "gpu4");
  EXPECT_TRUE(fails_with([&] { select_ranks(fabric, Collective::reduce, {}, "0"); }, "has failed"));
}

TEST(Edits, AShuffleMovesRanksAndNothingElse) {
  const auto order = [](const Fabric& fabric) {
    std::vector<std::string> names;
    for (const NodeId gpu : fabric.gpus()) names.push_back(fabric.node(gpu).id);
    return names;
  };
  const Fabric fabric = edited("a100:2", {"shuffle:seed=1"});
  EXPECT_EQ(order(fabric), order(edited("a100:2", {"shuffle:1"})));
  EXPECT_NE(order(fabric), order(edited("a100:2", {"shuffle:2"})));
  EXPECT_TRUE(std::ranges::is_permutation(order(fabric), order(load_fabric("a100:2"))));
  EXPECT_EQ(gigabytes_between(fabric, "box1.gpu3", "box1.nic3"), 25);
}

TEST(Ecmp, SpreadsFlowsEvenlyButIgnoresLoad) {
  const Fabric fabric = load_fabric("fat-tree:gpus=16,spines=4");
  const Schedule balanced =
      make_schedule(choose_algorithm("direct"), Problem(fabric, Collective::alltoall));
  const Path across = std::ranges::max(balanced.connections, {}, [](const Connection& one) {
                        return one.path.size();
                      }).path;
  std::map<Path, int> uses;
  EcmpRouter router(fabric, 7);
  for (int flow = 0; flow < 4000; ++flow) ++uses[router.route(across, flow)];
  ASSERT_EQ(uses.size(), 4U);
  for (const auto& [path, count] : uses) EXPECT_NEAR(count, 1000, 110);  // four sigma

  const auto time_with = [](const std::vector<std::string>& edits) {
    const Fabric own = edited("fat-tree:gpus=16,spines=4", edits);
    return compare(Problem(own, Collective::allgather),
                   {{{1 << 24}}, {choose_algorithm("halving-doubling:slices=1")}})
        .results.front()
        .time;
  };
  EXPECT_GT(time_with({"ecmp:1"}), time_with({}) * 1.1);
  EXPECT_EQ(time_with({"ecmp:1"}), time_with({"ecmp:seed=1"}));
  EXPECT_NE(time_with({"ecmp:1"}), time_with({"ecmp:2"}));
}

/// The bound in GB/s of allgather, or of a broadcast from the first GPU, by trying every cut.
double brute_force_bound(const Fabric& fabric, Collective collective, LinkId failed_link,
                         NodeId failed_node) {
  unsigned gpus = 0;
  for (const NodeId gpu : fabric.gpus()) gpus |= gpu == failed_node ? 0 : 1U << gpu.value;
  double least = std::numeric_limits<double>::infinity();
  for (unsigned set = 1; set < 1U << fabric.nodes().size(); ++set) {
    const bool gathers = collective == Collective::allgather;
    const unsigned senders = set & (gathers ? gpus : 1U);
    if (senders == 0 || (gpus & ~set) == 0) continue;
    double out = 0;
    for (const LinkId id : fabric.links().ids()) {
      const Link& link = fabric.link(id);
      const bool works = id != failed_link &&
                         (!failed_link.valid() || link.reverse != failed_link) &&
                         link.from != failed_node && link.to != failed_node;
      if (works && (set >> link.from.value & 1U) > (set >> link.to.value & 1U))
        out += link.bandwidth.gigabytes_per_second();
    }
    least = std::min(least, gathers ? out * std::popcount(gpus) / std::popcount(senders) : out);
  }
  return least;
}

void expect_brute_force(const Fabric& fabric, Collective collective) {
  std::map<std::string, double> expected;
  for (const Cable& cable : cables_of(fabric)) {
    expected["fail:link=" + cable_pattern(fabric, cable)] =
        brute_force_bound(fabric, collective, cable.link, {});
  }
  WhatIfRequest request{.failing = {"link", "gpu"}};
  if (fabric.gpus().size() < fabric.nodes().size()) request.failing.emplace_back("switch");
  for (const NodeId node : fabric.nodes().ids()) {
    expected[fmt::format("fail:{}={}", to_string(fabric.node(node).kind), fabric.node(node).id)] =
        brute_force_bound(fabric, collective, {}, node);
  }
  double before = 0;
  for (const Effect& effect : what_if(Problem(fabric, collective), request).effects) {
    const double bound = effect.bound.gigabytes.value_or(std::numeric_limits<double>::infinity());
    EXPECT_LE(std::exchange(before, bound), bound);
    for (std::size_t i = 0; i < effect.changes.edits.size(); ++i) {
      const std::string& edit = effect.changes.edits[i];
      EXPECT_FLOAT_EQ(bound, expected.at(edit)) << edit;
      EXPECT_EQ(effect.cut_off[i].empty(), bound > 0) << edit;
      expected.erase(edit);
    }
  }
  EXPECT_TRUE(expected.empty());
}

TEST(WhatIf, EqualsBruteForceOnRandomFabrics) {
  Random random(6);
  for (int trial = 0; trial < 60; ++trial) {
    SCOPED_TRACE(trial);
    const Fabric fabric = random_fabric(random, 7, trial % 3 == 0);
    const Collective collective = trial % 2 == 0 ? Collective::allgather : Collective::broadcast;
    expect_brute_force(fabric, collective);
    // Equal links give symmetries, and near symmetries that must not be grouped.
    expect_brute_force(apply_edits(fabric, {"set:bandwidth=10GB/s,latency=1us"}), collective);
  }
}

TEST(WhatIf, EqualsBruteForceWhereCasesAreGrouped) {
  for (const char* preset : {"dgx1", "torus:3x3", "fat-tree:gpus=6,gpus-per-leaf=2", "ring:7"}) {
    for (const Collective collective : {Collective::allgather, Collective::broadcast})
      expect_brute_force(load_fabric(preset), collective);
  }
}

std::multiset<std::size_t> group_sizes(const Problem& problem, const std::string& kind) {
  std::multiset<std::size_t> sizes;
  for (const ChangeGroup& group : single_failures(problem, kind)) sizes.insert(group.edits.size());
  return sizes;
}

TEST(WhatIf, GroupsOnlySymmetricChanges) {
  using Sizes = std::multiset<std::size_t>;
  const Fabric boxes = load_fabric("a100:4");
  EXPECT_EQ(group_sizes(Problem(boxes, Collective::allreduce), "link"), (Sizes{32, 32, 32}));
  // The orbits: the root's NIC, then the NICs of its box and of other boxes, each split by whether
  // they share the root's network switch.
  EXPECT_EQ(group_sizes(Problem(boxes, Collective::broadcast), "nic"), (Sizes{1, 3, 4, 12, 12}));

  // A prism is vertex-transitive and 3-regular, but its links form two orbits: rungs and triangles.
  Fabric prism;
  for (int i = 0; i < 6; ++i) prism.add_node({std::to_string(i)});
  for (int i = 0; i < 6; ++i) {
    prism.add_link(NodeId(i), NodeId((i + 2) % 6), {gigabytes_per_second(1)});
    if (i < 3) prism.add_link(NodeId(i), NodeId(i + 3), {gigabytes_per_second(1)});
  }
  EXPECT_EQ(group_sizes(Problem(prism, Collective::allgather), "link"), (Sizes{3, 6}));
}

TEST(WhatIf, ANewScheduleRecoversBandwidthAfterAFailure) {
  const Fabric fabric = load_fabric("h100:nodes=2,gpus=4");
  const WhatIf answer =
      what_if(Problem(fabric, Collective::allgather),
              {{"nic"}, 2, choose_algorithm("ring:channels=4,slices=4"), {1 << 28}});
  const auto share = [&](const Speed& speed) {
    return speed.gigabytes.value_or(0) / answer.unchanged.present.gigabytes.value_or(0);
  };
  const Effect& failure = answer.effects.front();
  EXPECT_EQ(failure.changes.edits.size(), 8U);
  EXPECT_EQ(failure.bound.gigabytes, 300);         // 3 NICs of 50 GB/s carry half of the buffer
  EXPECT_NEAR(share(failure.present), 0.5, 0.01);  // two of the four rings share a NIC
  EXPECT_GT(failure.forest.gigabytes, 290);
  EXPECT_EQ(answer.effects.size(), 4U);
}

TEST(Winners, ChangeWhereTheTimesCross) {
  const std::vector<Bytes> sizes{{100}, {200}, {400}, {800}};
  // 10 + size and 160 + size / 2 meet at 300. The first row only ties; the last wins only at 800.
  const std::vector<WinningRange> winning_ranges =
      find_winning_ranges(sizes, {{110, 999, 999, 999},
                                  {110, 210, 410, 810},
                                  {210, 260, 360, 560},
                                  {no_time, 999, no_time, 1}});
  ASSERT_EQ(winning_ranges.size(), 3U);
  EXPECT_EQ(winning_ranges[0].algorithm, 1U);
  EXPECT_EQ(winning_ranges[1].first, 2U);
  EXPECT_EQ(winning_ranges[1].crossover, Bytes{300});
  EXPECT_EQ(winning_ranges[2].crossover, std::nullopt);
}

}  // namespace
}  // namespace collsim::test
