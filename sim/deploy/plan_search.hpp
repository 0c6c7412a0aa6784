// Finds, by simulation, the fastest way to write an algorithm as an MSCCL++ plan.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "algorithms/mscclpp/lowering.hpp"
#include "sim/tuning.hpp"

namespace collsim {

/// What the user has fixed.
struct PlanOptions {
  std::optional<bool> packets{};
  bool in_place = false;
  int instances = automatic;
  int max_blocks = automatic;  ///< automatic is the GPUs' number of SMs
};

/// A plan, which is not yet named or proved, and its time at the size that it was made for.
struct TimedPlan {
  mscclpp::Document plan{};
  Schedule schedule{};  ///< of the plan, as it is written
  Settings settings{};  ///< the algorithm's options, as they were resolved
  int instances = 1;
  Seconds time{};
};

/// Thrown if an algorithm fits the runtime, but only at smaller sizes.
class SizeTooLarge : public mscclpp::LimitPassed {
 public:
  explicit SizeTooLarge(Bytes largest)
      : LimitPassed(
            "the runtime's offsets have 32 bits, so its buffers and scratch allow sizes of "
            "up to {} MiB only; give a lower --size",
            largest.count >> 20),
        largest_(largest) {}
  Bytes largest() const { return largest_; }

 private:
  Bytes largest_;
};

class PlanSearch {
 public:
  /// Builds the algorithm's schedules. `profile` and the problem's fabric must outlive the search.
  PlanSearch(AlgorithmChoice choice, const Problem& problem, const Profile& profile,
             const PlanOptions& options);

  const Problem& problem() const { return problem_; }
  int max_blocks() const { return options_.max_blocks; }
  /// The algorithm's own best time, as `compare` gives it.
  const Timing& algorithm_timing(Bytes size);
  /// Throws a LimitPassed if the algorithm fits the runtime in no way.
  TimedPlan best(Bytes size);
  /// Says why the plan is over 10% slower or faster than the algorithm, if it is.
  std::optional<std::string> explain_time(const TimedPlan& made, Bytes size);

 private:
  /// The search at one size.
  struct Trials {
    Bytes size;
    std::optional<TimedPlan> best{};
    std::string failure{};
    Bytes largest{};  ///< the most that a plan served, if it fell short of `size`
  };

  std::optional<TimedPlan> try_lowering(const mscclpp::Dataflow& flow, const mscclpp::Lowering& how,
                                        Trials& trials) const;
  void try_instances(const Schedule& schedule, const mscclpp::Dataflow& flow, mscclpp::Lowering how,
                     Trials& trials) const;
  void try_schedule(const Schedule& schedule, Trials& trials);
  void try_fewer_shares(const Schedule& tried, Trials& trials);
  bool is_close(const Trials& trials);

  AlgorithmChoice choice_;
  Problem problem_;
  const Profile* profile_;
  PlanOptions options_;
  std::vector<Schedule> schedules_;
  std::map<Bytes, Timing> timings_;
};

/// Returns the text of the plan with this name and range, after reading that back and proving it.
/// Sets them in `plan` too.
std::string finish_plan(mscclpp::Document& plan, const std::string& name, Bytes min_size,
                        Bytes max_size);

}  // namespace collsim
