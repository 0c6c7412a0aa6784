// What single changes to a fabric cost or gain. See docs/sweeps.md.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/compare.hpp"
#include "sim/whatif/changes.hpp"

namespace collsim {

struct WhatIfRequest {
  std::vector<std::string> failing;  ///< the kinds of component to fail, one at a time
  std::optional<double> upgrade{};   ///< a factor for each link class's bandwidth, one at a time
  /// The algorithm in use now. If empty, only bounds are computed.
  std::optional<AlgorithmChoice> algorithm{};
  Bytes size{};
  Profile profile{};
  int jobs = 1;
  std::function<void(int done, int total)> progress{};
  SimGridDriver driver = SimGridDriver::fastest;
};

/// An algbw in GB/s, or why there is none.
struct Speed {
  std::optional<double> gigabytes{};
  std::string reason{};
  Timing timing{};  ///< tells whether its search was cut short, and which shortcuts it took
};

/// The effect of one group of equivalent changes.
struct Effect {
  ChangeGroup changes{};
  /// The index of the edit that the figures describe: the worst one for the present schedule.
  std::size_t shown = 0;
  std::vector<std::vector<int>> cut_off{};  ///< the disconnected ranks, for each edit
  int ranks = 0;                            ///< how many take part; 0 if partitioned
  Speed bound{};                            ///< 0 if partitioned
  bool exact = true;                        ///< see Bound::exact
  std::string bottleneck{};
  std::vector<std::string> relays{};  ///< see Problem::relays
  Speed present{};                    ///< the present schedule, with its broken paths rerouted
  Speed rebuilt{};                    ///< the same algorithm, rebuilt for the changed fabric
  Speed forest{};                     ///< the `forest` algorithm on the changed fabric
};

struct WhatIf {
  Bound bound;
  std::string protocol{};  ///< the present schedule's protocol, if the profile has any
  Effect unchanged{};
  std::vector<Effect> effects{};  ///< the worst first
  bool switches_reduce = false;   ///< for the present schedule, which may then beat the bounds
};

WhatIf what_if(const Problem& problem, const WhatIfRequest& request);

}  // namespace collsim
