// What the runner needs to know of a schedule before it starts.
#pragma once

#include "algorithms/binding.hpp"
#include "validation/memory/element.hpp"

namespace collsim::real {

struct Census {
  /// Of all that its ranks must agree on. Paths and weights are left out.
  std::string fingerprint;
  std::int64_t messages = 0;  ///< of all ranks, in one slice
  int largest_step_chunks = 0;
  /// The most messages that any rank could have to hold at once.
  int most_held = 0;
  bool keeps_input = true;

  /// No step moves more.
  std::size_t largest_step_bytes(const Binding& binding, ElementType type) const;
  /// Enough that messages stay in the cache, and that all which could be held fit in 40 MiB.
  int default_slices(const Schedule& schedule, std::uint64_t block_elements, ElementType type,
                     bool on_host) const;
};

Census take_census(const Schedule& schedule);

}  // namespace collsim::real
