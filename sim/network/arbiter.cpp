#include "sim/network/arbiter.hpp"

#include <algorithm>

#include "sim/network/date_heap.hpp"
#include "sim/network/folding.hpp"

namespace collsim::network {

// If every claim crosses one of the resources that fill first, they all stop there.
bool Arbiter::settle_evenly(Contest& contest) const {
  constexpr double rounding = 1 + 1e-14;
  double level = never;
  for (const Contest::Supply& supply : contest.supplies)
    level = std::min(level, supply.room / supply.weight);
  const auto fills = [&](int resource) {
    const Contest::Supply& supply = contest.supplies[places_[resource]];
    return supply.room <= level * supply.weight * rounding;
  };
  for (Contest::Claim& claim : contest.claims) {
    if (std::ranges::none_of(routes_[claim.route], fills)) return false;
    claim.level = level;
  }
  return true;
}

// A fabric with no symmetry now will have none later, so failures make tries rarer.
bool Arbiter::settle_by_classes(Contest& contest) {
  if (waited_++ < patience_) return false;
  const bool folded = solve_folded(routes_, places_, contest);
  patience_ = folded ? 0 : (2 * patience_) + 1;
  waited_ = 0;
  return folded;
}

void Arbiter::settle(Contest& contest) {
  constexpr double large = 256;
  constexpr double work_to_fold = 30;
  constexpr double work_to_solve = 200;
  for (int place = 0; const Contest::Supply& supply : contest.supplies)
    places_[supply.resource] = place++;
  if (settle_evenly(contest)) return;
  const auto claims = static_cast<double>(contest.claims.size());
  const bool small = claims <= large;
  work_ += claims * work_to_fold;
  if (small ? memo_.recall(contest) : settle_by_classes(contest)) return;
  work_ += claims * work_to_solve;
  solver_.solve(contest);
  if (small) memo_.keep(contest);
}

}  // namespace collsim::network
