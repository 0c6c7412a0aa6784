// Collectives that run on one fabric at once, and the record of what they did.
#pragma once

#include <cstdint>
#include <vector>

#include "algorithms/schedule.hpp"

namespace collsim {

/// Simulated times within this share of each other count as equal.
inline constexpr double rounding_error = 1e-9;

struct Job {
  const Schedule* schedule = nullptr;
  Bytes size;
  int slices = 1;
  /// Where its ranks sit, so that jobs on one GPU share that GPU. If empty, its paths tell.
  IdVector<Rank, NodeId> gpus{};
  int protocol = 0;  ///< see Profile::under
};

enum class ActivityKind : std::uint8_t { reduction, copy, overhead, transfer, flight };

/// One flow or one timer of a simulation. Its times do not count the launch.
struct Activity {
  ActivityKind kind = ActivityKind::transfer;
  Rank rank;
  StepRef at;
  int slice = 0;
  ConnectionId connection;  ///< on which its step sends, if it does
  int job = 0;
  int cause = -1;  ///< the activity whose end let it begin; none for those at the start
  Bytes bytes{};
  Seconds start{};
  Seconds end{};
  Seconds unhindered{};  ///< what it would take with nothing else running
};

struct JobEnd {
  Seconds time{};  ///< until its last rank finishes, the launch included
  Seconds launch{};
  int last_activity = -1;
};

struct Timeline {
  std::vector<JobEnd> jobs;
  std::vector<Activity> activities;  ///< in the order in which they began; empty unless recorded
  std::uint64_t effort = 0;          ///< see FlowNetwork::effort
};

}  // namespace collsim
