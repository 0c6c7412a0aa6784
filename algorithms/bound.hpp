// The most that any algorithm can get from a fabric. See docs/bounds.md.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "algorithms/problem.hpp"
#include "algorithms/rate.hpp"
#include "topologies/graph/min_cut.hpp"

namespace collsim {

struct Bound {
  /// The highest algbw. A single rank sends nothing, so it has none.
  std::optional<Rate> algbw;
  /// Whether no tighter limit of its kind exists.
  bool exact = true;
  /// Whether some schedule is known to reach it, given a large enough size.
  bool attainable = true;
  /// The bottleneck.
  Cut cut{};
  /// Where several cuts bind together: all of them. `cut` is then the narrowest.
  std::vector<Cut> parts{};
  /// The bottleneck in words.
  std::string description{};
  /// Why it limits the collective.
  std::string reason{};
  std::vector<std::string> assumptions{};
};

Bound compute_bound(const Problem& problem);

}  // namespace collsim
