#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "base/units.hpp"

namespace collsim {

/// An algorithm's time at each size, in any unit; `no_time` where it has none.
using Times = std::vector<double>;
inline constexpr double no_time = std::numeric_limits<double>::infinity();

/// Whether none of `all` is faster than `times` at that position.
bool wins(const std::vector<Times>& all, const Times& times, std::size_t size);

/// Adjacent sizes that one algorithm wins.
struct Reign {
  std::size_t algorithm = 0;
  std::size_t first = 0;
  std::size_t last = 0;
  /// Where its time meets that of the one before, if both are straight between the two sizes.
  std::optional<Bytes> crossover{};
};

/// As few as there can be: a tie goes to the algorithm that goes on winning longest.
std::vector<Reign> find_reigns(const std::vector<Bytes>& sizes, const std::vector<Times>& all);

}  // namespace collsim
