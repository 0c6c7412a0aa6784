#include "sim/platform/junctions.hpp"

#include <algorithm>
#include <boost/container/flat_map.hpp>
#include <boost/pending/disjoint_sets.hpp>
#include <map>
#include <tuple>

namespace collsim::platform {
namespace {

// Each hop has two ends. A host's are where its routes end, and where they start.
int entry_of(int hop) {
  return 2 * hop;
}
int exit_of(int hop) {
  return (2 * hop) + 1;
}

class JunctionFinder {
 public:
  explicit JunctionFinder(const RouteTable& table)
      : table_(table), next_(table.hops.size()), previous_(table.hops.size()) {
    for (int index = 0; index < table.routes.count(); ++index) {
      const std::span<const int> route = table.routes[index];
      for (std::size_t i = 1; i < route.size(); ++i) {
        if (next_[route[i - 1]].try_emplace(route[i], false).second)
          previous_[route[i]].push_back(route[i - 1]);
      }
    }
  }

  std::vector<Junction> run() && {
    add_switches();
    cover_remaining_steps();
    return std::move(junctions_);
  }

 private:
  int hop_count() const { return static_cast<int>(table_.hops.size()); }

  /// For each end, the set of ends that touch it, directly or through others.
  std::vector<int> meeting_places() const {
    boost::disjoint_sets_with_storage<> sets(2 * table_.hops.size());
    for (int hop = 0; hop < hop_count(); ++hop) {
      for (const auto& step : next_[hop]) sets.union_set(exit_of(hop), entry_of(step.first));
      if (const int reverse = table_.hops[hop].reverse; reverse >= 0)
        sets.union_set(exit_of(hop), entry_of(reverse));
    }
    std::vector<int> places(2 * table_.hops.size());
    for (std::size_t end = 0; end < places.size(); ++end)
      places[end] = static_cast<int>(sets.find_set(end));
    return places;
  }

  /// A place can be one node if only one-way links and at most one host meet there, and no route
  /// comes to it twice.
  void add_switches() {
    const std::vector<int> places = meeting_places();
    std::vector<bool> is_switch(places.size(), true);
    std::vector<int> host_at(places.size(), -1);
    for (int hop = 0; hop < hop_count(); ++hop) {
      for (const int place : {places[entry_of(hop)], places[exit_of(hop)]}) {
        if (hop >= table_.hosts) {
          if (!table_.hops[hop].is_direction) is_switch[place] = false;
        } else if (const int other = std::exchange(host_at[place], hop);
                   other >= 0 && other != hop) {
          is_switch[place] = false;
        }
      }
    }
    std::vector<int> last_route(places.size(), -1);
    for (int index = 0; index < table_.routes.count(); ++index) {
      for (const int hop : table_.routes[index].subspan(1)) {
        const int place = places[entry_of(hop)];
        if (std::exchange(last_route[place], index) == index) is_switch[place] = false;
      }
    }
    std::map<int, Junction> switches;
    for (int hop = 0; hop < hop_count(); ++hop) {
      if (const int place = places[exit_of(hop)]; is_switch[place] && !next_[hop].empty()) {
        switches[place].from.push_back(hop);
        for (auto& step : next_[hop]) step.second = true;
      }
      if (const int place = places[entry_of(hop)]; is_switch[place] && !previous_[hop].empty())
        switches[place].to.push_back(hop);
    }
    for (auto& entry : switches) junctions_.push_back(std::move(entry.second));
  }

  bool allows(int from, int to) const {
    return next_[from].contains(to) || table_.hops[from].reverse == to ||
           (from == to && from >= table_.hosts);
  }

  bool is_uncovered(int from, int to) const {
    const auto step = next_[from].find(to);
    return step != next_[from].end() && !step->second;
  }

  /// Adds to `junction` those of the hops after `from` and before `to` that fit it and that cover
  /// another step. Hops with many neighbours come first, as they lead to larger junctions.
  void grow(Junction& junction, int from, int to) const {
    std::vector<std::tuple<std::ptrdiff_t, int, bool>> candidates;
    for (const auto& step : next_[from])
      candidates.emplace_back(-std::ssize(previous_[step.first]), step.first, true);
    for (const int hop : previous_[to])
      candidates.emplace_back(-std::ssize(next_[hop]), hop, false);
    std::ranges::sort(candidates);
    std::ranges::sort(junction.from);
    std::ranges::sort(junction.to);
    const Junction before = junction;
    for (const auto& candidate : candidates) {
      const int hop = std::get<int>(candidate);
      const bool leaves = std::get<bool>(candidate);
      const std::vector<int>& facing = leaves ? junction.from : junction.to;
      const auto fits = [&](int other) { return leaves ? allows(other, hop) : allows(hop, other); };
      const auto gains = [&](int other) {
        return leaves ? is_uncovered(other, hop) : is_uncovered(hop, other);
      };
      if (!std::ranges::binary_search(leaves ? before.to : before.from, hop) &&
          std::ranges::all_of(facing, fits) && std::ranges::any_of(facing, gains)) {
        (leaves ? junction.to : junction.from).push_back(hop);
      }
    }
  }

  /// A greedy biclique cover of the steps that no switch allows.
  void cover_remaining_steps() {
    std::vector<std::tuple<std::ptrdiff_t, int, int>> steps;
    for (int from = 0; from < hop_count(); ++from) {
      for (const auto& [to, is_covered] : next_[from]) {
        if (!is_covered)
          steps.emplace_back(-std::ssize(next_[from]) * std::ssize(previous_[to]), from, to);
      }
    }
    std::ranges::sort(steps);
    for (const auto& [priority, from, to] : steps) {
      if (!is_uncovered(from, to)) continue;
      Junction junction{{from}, {to}};
      grow(junction, from, to);
      // No route turns back, so the first step's own reverse is found only from other hops.
      grow(junction, junction.from.back(), junction.to.back());
      for (const int source : junction.from) {
        for (const int target : junction.to) {
          if (is_uncovered(source, target)) next_[source].at(target) = true;
        }
      }
      junctions_.push_back(std::move(junction));
    }
  }

  const RouteTable& table_;
  /// The hops that follow each hop in some route, and whether a junction allows that step yet.
  std::vector<boost::container::flat_map<int, bool>> next_;
  std::vector<std::vector<int>> previous_;
  std::vector<Junction> junctions_;
};

}  // namespace

std::vector<Junction> find_junctions(const RouteTable& table) {
  return JunctionFinder(table).run();
}

}  // namespace collsim::platform
