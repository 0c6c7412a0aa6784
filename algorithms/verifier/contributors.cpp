#include "algorithms/verifier/contributors.hpp"

#include <algorithm>
#include <iterator>

namespace collsim::verifier {

Contributors::Contributors(int ranks) : ranks_(ranks) {
  for (int rank = 0; rank < ranks; ++rank) {
    intervals_.push_back({rank, rank + 1});
    starts_.push_back(intervals_.size());
  }
}

std::span<const Contributors::Interval> Contributors::intervals(SetId set) const {
  return std::span(intervals_)
      .subspan(starts_[set.value], starts_[set.value + 1] - starts_[set.value]);
}

void Contributors::merge(SetId a, SetId b, std::vector<Interval>& merged) const {
  merged.clear();
  std::ranges::merge(intervals(a), intervals(b), std::back_inserter(merged));
}

SetId Contributors::unite(SetId a, SetId b) {
  if (a != last_a_ || b != last_b_) {
    merge(a, b, merged_);
    const auto overlap = [](Interval x, Interval y) { return y.first < x.end; };
    if (std::ranges::adjacent_find(merged_, overlap) != merged_.end()) return {};
    for (const Interval& next : merged_) {
      if (intervals_.size() > starts_.back() && intervals_.back().end == next.first) {
        intervals_.back().end = next.end;
      } else {
        intervals_.push_back(next);
      }
    }
    starts_.push_back(intervals_.size());
    last_a_ = a;
    last_b_ = b;
  }
  return SetId(starts_.size() - 2);
}

Rank Contributors::first_shared(SetId a, SetId b) const {
  std::vector<Interval> merged;
  merge(a, b, merged);
  for (std::size_t i = 1; i < merged.size(); ++i) {
    if (merged[i].first < merged[i - 1].end) return Rank(merged[i].first);
  }
  return {};
}

std::optional<Rank> Contributors::first_missing(SetId set) const {
  const Interval lowest = intervals(set).front();
  if (lowest.first > 0) return Rank(0);
  if (lowest.end < ranks_) return Rank(lowest.end);
  return std::nullopt;
}

}  // namespace collsim::verifier
