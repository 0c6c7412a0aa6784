// The upper bound on any algorithm's bandwidth on a fabric. See docs/bounds.md.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "algorithms/problem.hpp"
#include "algorithms/rate.hpp"
#include "topologies/graph/cut.hpp"

namespace collsim {

struct Bound {
  /// The highest possible algbw. Empty for a single rank, which sends nothing.
  std::optional<Rate> algbw;
  /// True if no tighter bound of this kind exists.
  bool exact = true;
  /// True if some schedule is known to reach the bound at a large enough size.
  bool attainable = true;
  /// The bottleneck.
  Cut cut{};
  /// If several cuts set the bound together, all of those cuts. `cut` is then the narrowest.
  std::vector<Cut> parts{};
  /// The bottleneck in words.
  std::string description{};
  /// Why the bottleneck limits the collective.
  std::string reason{};
  std::vector<std::string> assumptions{};
};

Bound compute_bound(const Problem& problem);

}  // namespace collsim
