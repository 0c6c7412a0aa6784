// Tests the search for slices, layouts and routes, on presets and on random fabrics.
#include <fmt/format.h>

#include <array>

#include "algorithms/tests/support.hpp"
#include "base/os/isolation.hpp"
#include "sim/model/schedule_protocols.hpp"
#include "sim/search/pipeline_model.hpp"
#include "sim/tuning.hpp"
#include "topologies/edits.hpp"
#include "topologies/load_fabric.hpp"

namespace collsim::test {
namespace {

constexpr std::array tried_presets{
    "dgx1",          "a100:1",    "mi250:1",  "a100:2,gpus=4",
    "h100:2,gpus=4", "torus:3x3", "ring:6",   "fat-tree:gpus=8,spines=2",
    "full-mesh:5",   "star:6",    "mi300x:1", "rail:2,gpus=4"};

template <class Items>
auto one_of(Random& random, const Items& items) {
  return items.at(random.between(0, static_cast<int>(items.size()) - 1));
}

/// The first seeds take each preset twice, and the rest a random fabric.
class Search : public testing::TestWithParam<unsigned> {
 protected:
  std::map<std::string, std::vector<Schedule>> candidates_on(const Fabric& network) const {
    std::map<std::string, std::vector<Schedule>> candidates;
    for (const Algorithm& algorithm : algorithms()) {
      if (!algorithm.needs_reducing_switches &&
          std::ranges::count(algorithm.collectives, collective) > 0) {
        candidates[algorithm.name] =
            make_schedules(choose_algorithm(algorithm.name), {network, collective});
      }
    }
    return candidates;
  }

  Seconds best_time(const Fabric& network, Bytes size) const {
    Seconds best = Seconds::max();
    for (const auto& [name, schedules] : candidates_on(network)) {
      best = std::min(
          best, simulate_best(schedules, network, default_profile(network), size, automatic).time);
    }
    return best;
  }

  Random random{GetParam()};
  Fabric fabric = GetParam() < 2 * tried_presets.size()
                      ? load_fabric(tried_presets.at(GetParam() % tried_presets.size()))
                      : random_fabric(random, 8, GetParam() % 2 == 0);
  Collective collective = one_of(random, xml_collectives);
  std::array<Bytes, 2> sizes{one_of(random, parse_sizes("1KiB..1MiB")),
                             one_of(random, parse_sizes("4MiB..1GiB"))};
};

/// The best time over every candidate, protocol and slice count, with no pruning.
Seconds exhaustive_best(const std::vector<Schedule>& schedules, const Fabric& fabric,
                        const Profile& profile, Bytes size) {
  Seconds best = Seconds::max();
  for (const Schedule& schedule : schedules) {
    if (!suits(schedule, size)) continue;
    const TrafficCount count(schedule, fabric);
    for (const int protocol : protocols_for(schedule, profile, true)) {
      for (int slices = 1; slices <= 64; slices *= 2) {
        const Job job{&schedule, size, slices, {}, protocol};
        const Seconds time = simulate_here(job, fabric, profile, SimGridDriver::fastest).time;
        if (pipeline_lower_bound(job, count, profile.under(protocol)) > time * (1 + 1e-9))
          throw RunError("{} slices beat their floor", slices);
        best = std::min(best, time);
      }
    }
  }
  return best;
}

TEST_P(Search, IsWithin3PercentOfTheBestCountOfSlices) {
  const Profile profile = default_profile(fabric);
  for (const auto& [name, schedules] : candidates_on(fabric)) {
    for (const Bytes size : sizes) {
      const Timing chosen = simulate_best(schedules, fabric, profile, size, automatic);
      const Seconds best =
          run_isolated([&] { return exhaustive_best(schedules, fabric, profile, size); });
      EXPECT_LE(chosen.time / best, 1.03) << name << " " << to_string(size);
      EXPECT_FALSE(chosen.search_cut_short);
    }
  }
}

TEST_P(Search, AFasterLinkNeverCostsOver5Percent) {
  const Link link = one_of(random, fabric.links());
  const std::string edit =
      fmt::format("scale:link={}~{}#1,bandwidth={}", fabric.node(link.from).id,
                  fabric.node(link.to).id, one_of(random, std::array{1.02, 1.25, 2.0, 10.0}));
  const Fabric faster = apply_edit(fabric, edit).fabric;
  for (const Bytes size : sizes) {
    EXPECT_LE(best_time(faster, size) / best_time(fabric, size), 1.05)
        << edit << " " << to_string(collective) << " " << to_string(size);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, Search, testing::Range(0U, 72U));

}  // namespace
}  // namespace collsim::test
