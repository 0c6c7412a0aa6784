#include "sim/network/solution_cache.hpp"

#include <algorithm>
#include <bit>
#include <span>

namespace collsim::network {

// For each flow, a shape lists its resources, then 0, then its weight. A resource is written as its
// capacity the first time, and as a negative id after that.
bool SolutionCache::look_up(MaxMinProblem& problem) {
  std::ranges::sort(problem.flows, {}, &MaxMinProblem::Flow::route);
  for (const MaxMinProblem::Constraint& constraint : problem.constraints)
    labels_[constraint.resource] = constraint.capacity;
  shape_.clear();
  double last_id = 0;
  for (const MaxMinProblem::Flow& flow : problem.flows) {
    for (const int resource : routes_[flow.route]) {
      shape_.push_back(labels_[resource]);
      if (labels_[resource] > 0) labels_[resource] = --last_id;
    }
    shape_.push_back(0);
    shape_.push_back(flow.weight);
  }
  hash_ = 0;
  for (const double word : shape_)
    hash_ = std::rotl(hash_ ^ std::bit_cast<std::uint64_t>(word), 23) * 0x9e3779b97f4a7c15U;

  const auto found = positions_.find(hash_);
  if (found == positions_.end()) return false;
  const std::span<const double> entry = std::span(entries_).subspan(found->second);
  if (!std::ranges::equal(shape_, entry.subspan(1, static_cast<std::size_t>(entry.front()))))
    return false;
  for (std::size_t next = shape_.size() + 1; MaxMinProblem::Flow & flow : problem.flows)
    flow.rate = entry[next++];
  return true;
}

void SolutionCache::store(const MaxMinProblem& problem) {
  constexpr std::size_t most_words = 2'000'000;
  if (entries_.size() > most_words) {
    positions_.clear();
    entries_.clear();
  }
  positions_[hash_] = entries_.size();
  entries_.push_back(static_cast<double>(shape_.size()));
  entries_.insert(entries_.end(), shape_.begin(), shape_.end());
  for (const MaxMinProblem::Flow& flow : problem.flows) entries_.push_back(flow.rate);
}

}  // namespace collsim::network
