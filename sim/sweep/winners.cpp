#include "sim/sweep/winners.hpp"

#include <algorithm>
#include <cmath>

namespace collsim {
namespace {

std::optional<Bytes> crossover_size(const std::vector<Bytes>& sizes, const std::vector<Times>& all,
                                    const WinningRange& before, const WinningRange& after) {
  const Times& old_times = all[before.algorithm];
  const Times& new_times = all[after.algorithm];
  const double behind = std::max(0.0, new_times[before.last] - old_times[before.last]);
  const double ahead = old_times[after.first] - new_times[after.first];
  if (!std::isfinite(behind + ahead)) return std::nullopt;
  const auto gap = static_cast<double>(sizes[after.first].count - sizes[before.last].count);
  return Bytes{sizes[before.last].count + std::llround(gap * behind / (behind + ahead))};
}

}  // namespace

bool wins(const std::vector<Times>& all, const Times& times, std::size_t size) {
  return times[size] != no_time && std::ranges::all_of(all, [&](const Times& other) {
           return times[size] <= other[size] * (1 + 1e-9);
         });
}

std::vector<WinningRange> find_winning_ranges(const std::vector<Bytes>& sizes,
                                              const std::vector<Times>& all) {
  std::vector<WinningRange> winning_ranges;
  for (std::size_t first = 0; first < sizes.size(); ++first) {
    std::optional<WinningRange> longest;
    for (std::size_t algorithm = 0; algorithm < all.size(); ++algorithm) {
      std::size_t end = first;
      while (end < sizes.size() && wins(all, all[algorithm], end)) ++end;
      if (end > (longest ? longest->last + 1 : first)) longest = {algorithm, first, end - 1};
    }
    if (!longest) continue;
    if (!winning_ranges.empty() && winning_ranges.back().algorithm != longest->algorithm)
      longest->crossover = crossover_size(sizes, all, winning_ranges.back(), *longest);
    winning_ranges.push_back(*longest);
    first = longest->last;
  }
  return winning_ranges;
}

}  // namespace collsim
