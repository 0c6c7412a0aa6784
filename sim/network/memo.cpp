#include "sim/network/memo.hpp"

#include <algorithm>
#include <bit>
#include <span>

namespace collsim::network {

// A shape lists each claim's resources, by their room when first met and by number after that, and
// then 0 and the claim's weight.
bool Memo::recall(Contest& contest) {
  std::ranges::sort(contest.claims, {}, &Contest::Claim::route);
  for (const Contest::Supply& supply : contest.supplies) names_[supply.resource] = supply.room;
  shape_.clear();
  double met = 0;
  for (const Contest::Claim& claim : contest.claims) {
    for (const int resource : routes_[claim.route]) {
      shape_.push_back(names_[resource]);
      if (names_[resource] > 0) names_[resource] = --met;
    }
    shape_.push_back(0);
    shape_.push_back(claim.weight);
  }
  hash_ = 0;
  for (const double word : shape_)
    hash_ = std::rotl(hash_ ^ std::bit_cast<std::uint64_t>(word), 23) * 0x9e3779b97f4a7c15U;

  const auto found = places_.find(hash_);
  if (found == places_.end()) return false;
  const std::span<const double> entry = std::span(kept_).subspan(found->second);
  if (!std::ranges::equal(shape_, entry.subspan(1, static_cast<std::size_t>(entry.front()))))
    return false;
  for (std::size_t next = shape_.size() + 1; Contest::Claim & claim : contest.claims)
    claim.level = entry[next++];
  return true;
}

void Memo::keep(const Contest& contest) {
  constexpr std::size_t most_words = 2'000'000;
  if (kept_.size() > most_words) {
    places_.clear();
    kept_.clear();
  }
  places_[hash_] = kept_.size();
  kept_.push_back(static_cast<double>(shape_.size()));
  kept_.insert(kept_.end(), shape_.begin(), shape_.end());
  for (const Contest::Claim& claim : contest.claims) kept_.push_back(claim.level);
}

}  // namespace collsim::network
