// Predicts a run whose ranks talk over loopback. No link carries their data: each rank is one
// thread that sends, receives, reduces and copies in turn, and all share the host's cores and
// memory. See docs/running.md.
#pragma once

#include <span>
#include <vector>

#include "algorithms/binding.hpp"
#include "validation/runner/job.hpp"

namespace collsim::real {

/// What a rank's work takes at full speed, with buffers of about `size`.
struct HostCosts {
  Bytes size;
  /// How many ranks the host keeps at full speed. More than that share that speed equally.
  double parallel_ranks = 1;
  Seconds per_message{};  ///< paid by the sender, and again by the receiver
  Seconds move_byte{};    ///< likewise
  Seconds reduce_byte{};
  Seconds copy_byte{};
};

/// Returns the costs at each size that was probed, smallest first. The collectives' times are not
/// used.
std::vector<HostCosts> fit_host_costs(std::span<const HostProbe> probes, int ranks);

/// Returns those of `costs`, which must not be empty, whose size is nearest to `size` in ratio.
const HostCosts& nearest_costs(std::span<const HostCosts> costs, Bytes size);

/// Returns the time for each call, when `batch` calls follow each other with no barrier.
Seconds simulate_shared_host(const Schedule& schedule, const Binding& binding, ElementType type,
                             const HostCosts& costs, int batch);

}  // namespace collsim::real
