// Recursive doubling: Thakur, Rabenseifner and Gropp, "Optimization of Collective Communication
// Operations in MPICH", 2005. Partners 1, 2, 4, ... apart swap and combine the whole buffer. It has
// half the rounds of halving-doubling, so it suits small buffers. Where N is not a power of two,
// the first ranks fold in pairs until it is.
//
// On a star (size M, bandwidth B, latency a, one slice), with P the largest power of two up to N:
//   allreduce   log2(P) (a + M/B), and up to 2 (a + M/B) more if N > P
#include <bit>

#include "algorithms/algorithm.hpp"
#include "topologies/routing/routing.hpp"

namespace collsim {
namespace {

using Pairs = std::vector<std::pair<Rank, Rank>>;

/// Adds rounds to a schedule in which each rank has one lane.
class Rounds {
 public:
  explicit Rounds(const Problem& problem)
      : problem_(problem),
        router_(problem.fabric(), problem.barred()),
        schedule_{problem.shape()},
        steps_(problem.ranks()) {}

  /// Adds a round in which each pair's first rank sends its value to the second. The second
  /// combines that with its own value or, without `combine`, overwrites its own.
  void add(const Pairs& pairs, bool combine) {
    std::vector<Demand> demands;
    demands.reserve(pairs.size());
    for (const auto& [from, to] : pairs)
      demands.push_back({problem_.node(from), problem_.node(to)});
    const std::vector<Path> paths = router_.route(demands);
    std::vector<ConnectionId> ids;
    for (const auto& [from, to] : pairs) {
      ids.push_back(schedule_.connections.add({from, to, 0, paths[ids.size()]}));
      if (steps_[from].empty()) steps_[from].push_back({.operand = {{Buffer::input}}});
      steps_[from].back().send = ids.back();
    }
    for (const ConnectionId id : ids) {
      std::vector<Step>& steps = steps_[schedule_.connections[id].to];
      Step step{.receive = id, .store = {{Buffer::output}}};
      step.accumulate = combine && !steps.empty() && !steps.back().store.empty();
      if (combine && !step.accumulate) step.operand = {{Buffer::input}};
      steps.push_back(step);
    }
  }

  Schedule build() {
    for (std::vector<Step>& steps : steps_) {
      if (steps.empty())
        steps.push_back({.operand = {{Buffer::input}}, .store = {{Buffer::output}}});
      schedule_.programs.emplace_back().lanes.add(Lane(std::move(steps)));
    }
    return std::move(schedule_);
  }

 private:
  const Problem& problem_;
  Router router_;
  Schedule schedule_;
  IdVector<Rank, std::vector<Step>> steps_;
};

Schedule build_recursive_doubling(const Problem& problem, const Settings& /*settings*/) {
  const auto core = static_cast<int>(std::bit_floor(static_cast<unsigned>(problem.ranks())));
  const int extra = problem.ranks() - core;
  const auto member = [&](int i) { return Rank(i < extra ? 2 * i : i + extra); };
  Pairs fold;
  Pairs unfold;
  for (int i = 0; i < extra; ++i) {
    fold.emplace_back((2 * i) + 1, member(i));
    unfold.emplace_back(member(i), (2 * i) + 1);
  }

  Rounds rounds(problem);
  rounds.add(fold, true);
  for (int distance = 1; distance < core; distance *= 2) {
    Pairs swaps(core);
    for (int i = 0; i < core; ++i) swaps[i] = {member(i), member(i ^ distance)};
    rounds.add(swaps, true);
  }
  rounds.add(unfold, false);
  return rounds.build();
}

}  // namespace

Algorithm recursive_doubling_algorithm() {
  return {"recursive-doubling",
          "pairs 1, 2, 4, ... apart swap and combine the whole buffer",
          {Collective::allreduce},
          {},
          build_recursive_doubling};
}

}  // namespace collsim
