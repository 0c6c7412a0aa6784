#pragma once

#include <vector>

#include "sim/path_costs.hpp"

namespace collsim {

/// What a schedule sends at one size and with one set of costs.
struct Traffic {
  double messages = 0;
  double bytes = 0;
  Seconds busiest_link{};  ///< no slicing can beat this
  /// Of the lane that is busy longest with one slice: what it pays for each slice, and for its
  /// bytes.
  Seconds lane_overhead{};
  Seconds lane_transfer{};

  Seconds least_time(int slices) const {
    return std::max(busiest_link, (lane_overhead * slices) + lane_transfer);
  }
};

/// Counts a schedule's messages once, for all sizes and profiles.
class TrafficCount {
 public:
  /// Both must outlive it.
  TrafficCount(const Schedule& schedule, const Fabric& fabric);

  Traffic at(const Profile& profile, Bytes size) const;

 private:
  /// What one lane sends on one kind of path.
  struct Tally {
    int kind = 0;
    std::int64_t messages = 0;
    std::int64_t chunks = 0;
    bool operator==(const Tally&) const = default;
  };
  using Tallies = std::vector<Tally>;

  const Schedule* schedule_;
  const Fabric* fabric_;
  PathKinds kinds_;
  Tally total_;
  IdVector<LinkId, double> chunks_;
  std::vector<Tallies> lanes_;  // those that differ
};

}  // namespace collsim
