// A log's rows, set on the fabric where they were measured.
#pragma once

#include <memory>

#include "algorithms/algorithm.hpp"
#include "sim/nccl/model.hpp"
#include "sim/profile.hpp"
#include "validation/measurements/measurements.hpp"

namespace collsim {

struct Case {
  Call call;
  Seconds measured{};
  RunFacts facts;
  std::optional<Choices> forced{};  ///< where the log shows NCCL_ALGO or NCCL_PROTO
  /// Of a run of one of our own algorithms, which is simulated instead of being modelled as NCCL.
  std::shared_ptr<const Schedule> schedule{};
};

struct Experiment {
  std::string fabric_name;
  std::string log_name;
  std::shared_ptr<const Fabric> fabric;
  Group group;
  Layout layout{};
  std::vector<Case> cases{};
  std::vector<std::string> notes{};  ///< what was left out, and what was assumed

  Problem problem(const Case& one) const;
};

struct LogOptions {
  std::vector<Collective> collectives{};  ///< keeps only these; one names a log that does not
  std::optional<Choices> forced{};
};

/// Takes the rows of `log` that suit the experiment, and notes the others. An InputError if none
/// has its count of ranks, or none is of a collective that was asked for.
void add_cases(Experiment& experiment, const MeasurementLog& log, const LogOptions& selection);

/// What `profile` expects. It never looks at `one.measured`.
Prediction predict(const Experiment& experiment, const Case& one, const Profile& profile);
Prediction predict(const Layout& layout, const Case& one, const NcclCosts& costs);

/// `profile`'s model of NCCL, with any class that the layout needs and it lacks. A profile with
/// none is taken at its word: no costs but its own.
NcclCosts nccl_costs_for(const Profile& profile, const Layout& layout);

}  // namespace collsim
