// Times a ring of many ranks from the pace that it settles into. See "Long rings" in docs/model.md.
#pragma once

#include "sim/simulate.hpp"
#include "sim/symmetry/lumping.hpp"

namespace collsim {

/// Every step of a ring but the first and the last moves as much as any other.
class LongRing {
 public:
  /// `ring` must have a ring_pattern, and `fabric` must outlive this object.
  LongRing(const Schedule& ring, const Fabric& fabric);

  /// The ring, lumped, with only its first, second and last steps.
  const Lumping& sample() const { return sample_; }
  /// How many times more messages the ring has than its sample.
  double repeats() const { return (pattern_.size() - 1) / 2.0; }

  /// About the messages that `simulate` takes one by one.
  double work(int slices) const;
  /// The mean time that a batch of slices needs to go round, launch included: a lower bound.
  Seconds least_time(const Job& job, const Profile& costs) const;
  /// Ignores the job's schedule.
  Simulation simulate(const Job& job, const Profile& profile) const;

 private:
  /// What a short ring shows.
  struct Pace {
    Seconds time{};
    Seconds per_step{};
    std::uint64_t effort = 0;
  };

  double messages(int slices) const;
  int first_sends(int slices) const;
  /// The ring with `count` steps: the first, those from `from` on, and the last.
  Lumping with_steps(int from, int count) const;
  Pace watch(const Job& job, const Profile& profile, int batch, int from, int sends) const;
  /// The time that the pace of the first `sends` steps leads to.
  Simulation extrapolated(const Job& job, const Profile& profile, int sends) const;

  const Fabric* fabric_;
  Lane pattern_;
  Lumping sample_;
  std::vector<std::vector<ConnectionId>> cycles_;  // each stands for some of the channels
};

}  // namespace collsim
