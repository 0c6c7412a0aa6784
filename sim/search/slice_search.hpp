// The search for the best number of slices. See "Slices" in docs/model.md.
#pragma once

#include <optional>
#include <vector>

#include "sim/search/traffic.hpp"
#include "sim/simulate.hpp"

namespace collsim {

/// One schedule, at one size and under one protocol, in 1, 2, 4, ... slices. A model of the
/// pipeline gives each count a floor, and only those that might win are simulated.
class SliceSearch {
 public:
  struct Outcome {
    Seconds time = Seconds::max();
    int slices = 1;
  };

  /// Unless `job.slices` is `automatic`, that is the only count. `count` is that of the job's
  /// schedule. All that it is given must outlive it.
  SliceSearch(const Job& job, const TrafficCount& count, const Fabric& fabric,
              const Profile& profile, SimGridDriver driver);

  /// True if several counts can be afforded.
  bool has_choice() const { return affordable_ > 1; }
  /// No count that can be afforded is faster. It comes from the links' loads until `sharpen`.
  Seconds floor() const;
  /// Follows the pipeline, to raise `floor`. False if that has been done.
  bool sharpen();
  /// True if a time of `hope` would be enough of a gain over `rival` to look for.
  bool gains(Seconds hope, Seconds rival) const;

  /// Simulates for as long as it may gain over `rival`, and over its own best.
  Outcome run(Seconds rival);
  /// True if more slices than can be afforded may gain over `time`.
  bool cut_short(Seconds time);

 private:
  struct Rung {
    int slices;
    Seconds floor;
    bool sharp = false;
    std::optional<Seconds> time{};
  };

  Seconds sharp_floor(int rung);
  bool is_cheap(int rung) const;
  bool is_dear(int rung) const;
  Seconds forecast(int rung) const;
  bool may_gain_from(int first, int end, Seconds rival);
  void simulate(int rung);

  Job job_;
  const TrafficCount* count_;
  const Fabric* fabric_;
  const Profile* profile_;
  SimGridDriver driver_;
  std::vector<Rung> rungs_;
  int affordable_ = 1;            // how many of the rungs
  int start_ = 0;                 // the rung to simulate first
  double effort_of_a_slice_ = 0;  // in the last simulation
  std::optional<Seconds> sharp_floor_;
  Outcome best_;
};

}  // namespace collsim
