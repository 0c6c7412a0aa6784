// Measured beside predicted and the bound, and what is to blame. See docs/triage.md.
#pragma once

#include "algorithms/bound.hpp"
#include "validation/calibration/experiment.hpp"

namespace collsim {

struct TriageRow {
  const Case* one = nullptr;
  Prediction predicted{};
  Seconds bound{};  ///< with switches that neither reduce nor multicast
  // These add up to the measured time.
  Seconds fabric{};       ///< the bound, with switches that reduce if the method uses them
  Seconds algorithm{};    ///< what the algorithm adds on ideal links
  Seconds protocol{};     ///< what the profile's costs add
  Seconds unexplained{};  ///< measured less predicted

  double error() const { return (predicted.time / one->measured) - 1; }
  /// By more than a log's rounding.
  bool above_bound() const { return one->measured < bound * 0.998; }
  std::string method() const {
    return one->schedule ? one->facts.algorithm : to_string(predicted.method);
  }
};

/// The rows of one collective, type and algorithm.
struct TriageSection {
  std::string title;
  Bound bound{};
  std::optional<Bound> switch_bound{};  ///< where switches that reduce would raise it
  std::vector<TriageRow> rows{};
  std::vector<std::string> diagnosis{};  ///< the main sentence comes first
};

/// The bound if the switches of `layout` reduce, where that is above the `plain` one.
std::optional<Bound> bound_if_switches_reduce(const Problem& problem, const Layout& layout,
                                              const Bound& plain);
/// The least time that the bound allows.
Seconds time_at(const Bound& bound, Bytes size);

/// The result points into `experiment`.
std::vector<TriageSection> triage(const Experiment& experiment, const Profile& profile);

/// What the section's times say, in sentences.
std::vector<std::string> diagnose(const Experiment& experiment, const TriageSection& section,
                                  const Profile& profile);

}  // namespace collsim
