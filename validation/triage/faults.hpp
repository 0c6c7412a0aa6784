// The kinds of fault that triage knows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "validation/triage/changes.hpp"

namespace collsim {

/// The likeliest come first.
enum class FaultKind : std::uint8_t {
  sockets,
  gpu_direct_off,
  acs,
  peer_to_peer_off,
  narrow_pcie,
  far_nic,
  missing_nics,
  slow_nics,
  routing_collisions,
  slow_host,
  lost_gpu_links,
  nvls_off,
  split_nvlink_domain,
  few_channels,
  forced_method,
  ring_only
};

/// The name of the kind in a report, such as "gpu_direct_off".
std::string to_string(FaultKind kind);
/// Says which command would confirm the fault, and what to look for.
std::string how_to_confirm(FaultKind kind, bool amd,
                           std::optional<NetworkTransport> transport = {});

/// A fault that a log or a topology states.
struct StatedFault {
  FaultKind kind;
  std::string statement;          ///< what is wrong, and where the file says so
  std::vector<Change> inflict{};  ///< gives it to a fabric that lacks it
  std::vector<Change> mend{};     ///< takes it from a fabric that has it
  std::string remedy = "with that mended";
  /// False if its cost on a real cluster can be far from the simulated one.
  bool cost_is_known = true;
};

}  // namespace collsim
