// What single changes to a fabric cost or gain. See docs/whatif.md.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/compare.hpp"
#include "sim/whatif/changes.hpp"

namespace collsim {

struct WhatIfRequest {
  std::vector<std::string> failing;  ///< kinds, each member of which fails in turn
  std::optional<double> upgrade{};   ///< a factor for the bandwidth of each class in turn
  /// The present algorithm; if empty, only bounds are worked out.
  std::optional<AlgorithmChoice> algorithm{};
  Bytes size{};
  Profile profile{};
  int jobs = 1;
  std::function<void(int done, int total)> progress{};
};

/// An algbw in GB/s, or why there is none.
struct Speed {
  std::optional<double> gigabytes{};
  std::string reason{};
  bool search_cut_short = false;  ///< see Result
};

struct Effect {
  ChangeGroup changes{};
  /// The one that the figures are for: that which loads the present schedule the most.
  std::size_t shown = 0;
  std::vector<std::vector<int>> cut_off{};  ///< the ranks, for each change
  int ranks = 0;                            ///< that take part; 0 in a partition
  Speed bound{};                            ///< 0 in a partition
  bool exact = true;
  std::string bottleneck{};
  std::vector<std::string> relays{};  ///< see Problem::relays
  Speed present{};                    ///< the schedule as it was, with lost paths routed again
  Speed rebuilt{};                    ///< the same algorithm laid out afresh
  Speed forest{};
};

struct WhatIf {
  Bound bound;
  std::string protocol{};  ///< of the present schedule, where the profile has any
  Effect unchanged{};
  std::vector<Effect> effects{};  ///< the worst first
};

WhatIf what_if(const Problem& problem, const WhatIfRequest& request);

std::string whatif_report(const std::string& fabric_name, const Problem& problem,
                          const WhatIfRequest& request, const WhatIf& answer);

}  // namespace collsim
