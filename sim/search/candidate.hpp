// A schedule, reduced to what its simulations at every size and protocol need.
#pragma once

#include <memory>

#include "sim/search/traffic.hpp"
#include "sim/simulate.hpp"

namespace collsim {

class LongRing;

class Candidate {
 public:
  /// The arguments must outlive the candidate. A folded schedule needs FlowNetwork::can_repeat.
  Candidate(const Schedule& schedule, const Fabric& fabric, SimGridDriver driver);

  const Schedule& schedule() const { return *schedule_; }
  const TrafficCount& count() const { return *count_; }
  /// The number of messages that a simulation of the job takes one by one.
  double work(const Job& job) const;
  /// A lower bound on the job's time, as if no flow slowed another. `costs` are of one protocol.
  Seconds least_time(const Job& job, const Profile& costs) const;
  /// This may start SimGrid; see simulate_here.
  Simulation simulate(const Job& job, const Profile& profile) const;

 private:
  bool has_even_chunks(const Job& job) const;
  bool is_lumped(const Job& job) const;

  const Schedule* schedule_;
  const Fabric* fabric_;
  SimGridDriver driver_;
  std::shared_ptr<const Lumping> lumps_;
  std::shared_ptr<const LongRing> ring_;
  std::shared_ptr<const TrafficCount> count_;
};

}  // namespace collsim
