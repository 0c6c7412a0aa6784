// Collectives that run on one fabric at once, and the record of what they did.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "algorithms/schedule.hpp"

namespace collsim {

/// Simulated times whose relative difference is below this count as equal.
inline constexpr double rounding_error = 1e-9;

struct Lumping;

/// One collective to simulate: a schedule at one size.
struct Job {
  const Schedule* schedule = nullptr;
  Bytes size;
  int slices = 1;
  /// Each rank's GPU, so that jobs on the same GPU share it. If empty, inferred from the paths.
  IdVector<Rank, NodeId> gpus{};
  int protocol = 0;                ///< see Profile::under
  const Lumping* lumps = nullptr;  ///< if set, `schedule` is its schedule, and the job runs alone
  double last_slice = 1;  ///< its size over that of each other slice; 1 if the job is lumped

  /// The job's size over that of its first slice.
  double full_slices() const { return std::max(slices - 1 + last_slice, 1.0); }
};

/// `overhead` is the per-message cost, and `flight` is the latency after a transfer.
enum class ActivityKind : std::uint8_t { reduction, copy, overhead, transfer, flight };

/// One flow or one timer of a simulation. Its times exclude the launch.
struct Activity {
  ActivityKind kind = ActivityKind::transfer;
  Rank rank;
  StepRef at;
  int slice = 0;
  ConnectionId connection;  ///< the connection on which its step sends, if any
  int job = 0;
  int cause = -1;  ///< the activity whose end started this one; -1 at the start of the run
  Bytes bytes{};
  Seconds start{};
  Seconds end{};
  Seconds unhindered{};  ///< its duration if nothing else were running
};

struct JobEnd {
  Seconds time{};    ///< until its last rank finishes, the launch included
  Seconds launch{};  ///< with the other costs that belong to no activity; see JobCosts
  int last_activity = -1;
};

struct Timeline {
  std::vector<JobEnd> jobs;
  std::vector<Activity> activities;  ///< in the order in which they began; empty unless recorded
  std::uint64_t effort = 0;          ///< see FlowNetwork::effort
};

}  // namespace collsim
