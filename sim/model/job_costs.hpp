// The costs of a collective that belong to none of its messages: its launch, and what it loses with
// scale. See "The costs" in docs/nccl.md.
#pragma once

#include <utility>
#include <vector>

#include "sim/model/path_costs.hpp"

namespace collsim {

/// The counts on which those costs depend.
struct JobScale {
  bool personalised = false;
  bool all_pairs = false;
  int peers = 0;            ///< the most ranks that one sends to without the network
  int network_peers = 0;    ///< the most that one sends to across it
  int network_senders = 0;  ///< the ranks that send across it
  bool nvls = false;        ///< data is staged for a switch that reduces or multicasts
};

/// Counts a JobScale from a collective's connections.
class JobScaleCounter {
 public:
  explicit JobScaleCounter(Shape shape) : shape_(std::move(shape)) {}

  /// Ranks beyond those of the shape are switches.
  void add(Rank from, Rank to, bool crosses_network);
  JobScale count() &&;

 private:
  Shape shape_;
  std::vector<std::uint64_t> connections_;
};

JobScale job_scale(const Schedule& schedule, const PathKinds& kinds);

struct JobCosts {
  Seconds launch{};
  double stretch = 1;

  /// The collective's time, if its steps and messages take `steps`.
  Seconds total(Seconds steps) const { return launch + (steps * stretch); }
};

/// `profile` has the costs of one protocol. `slices` is the size over that of the first slice.
JobCosts job_costs(const JobScale& scale, const Profile& profile, Bytes size, double slices);

}  // namespace collsim
