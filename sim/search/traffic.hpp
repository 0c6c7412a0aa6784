#pragma once

#include <vector>

#include "sim/model/path_costs.hpp"

namespace collsim {

/// What a schedule sends at one size and with one set of costs.
struct Traffic {
  Seconds busiest_link{};  ///< no slicing can beat this
  Seconds least_delay{};   ///< that any message adds to its time on the links
  /// Of the lane that is busy longest with one slice: what it pays for each slice, and for its
  /// bytes.
  Seconds lane_overhead{};
  Seconds lane_transfer{};

  Seconds least_time(int slices) const {
    return std::max(busiest_link + least_delay, (lane_overhead * slices) + lane_transfer);
  }
};

/// Counts a schedule's messages once, for all sizes and profiles.
class TrafficCount {
 public:
  /// Both must outlive it.
  TrafficCount(const Schedule& schedule, const Fabric& fabric);

  Traffic at(const Profile& profile, Bytes size) const;
  /// In one slice.
  double messages() const { return static_cast<double>(messages_); }
  /// True if some step waits for another lane.
  bool has_waits() const { return has_waits_; }
  /// True if some lane sends in several steps, so that slices overlap fully only across batches.
  bool sends_in_turns() const { return sends_in_turns_; }
  const PathKinds& kinds() const { return kinds_; }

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
  PathKinds kinds_;
  std::int64_t messages_ = 0;
  bool has_waits_ = false;
  bool sends_in_turns_ = false;
  IdVector<LinkId, double> chunks_;
  std::vector<Tallies> lanes_;  // those that differ
};

}  // namespace collsim
