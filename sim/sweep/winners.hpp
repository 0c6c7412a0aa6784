// Finds which algorithm is fastest over which sizes, and where the winner changes.
#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "base/units.hpp"

namespace collsim {

/// An algorithm's time at each size, in any unit; `no_time` where it has no result.
using Times = std::vector<double>;
inline constexpr double no_time = std::numeric_limits<double>::infinity();

/// True if no algorithm in `all` is faster than `times` at the size with index `size`.
bool wins(const std::vector<Times>& all, const Times& times, std::size_t size);

/// A run of consecutive sizes that one algorithm wins. All three numbers are indices.
struct WinningRange {
  std::size_t algorithm = 0;
  std::size_t first = 0;
  std::size_t last = 0;
  /// The size at which it overtakes the previous range's winner, by linear interpolation.
  std::optional<Bytes> crossover{};
};

/// Covers the sizes with the fewest ranges: a tie goes to the algorithm that keeps winning longest.
std::vector<WinningRange> find_winning_ranges(const std::vector<Bytes>& sizes,
                                              const std::vector<Times>& all);

}  // namespace collsim
