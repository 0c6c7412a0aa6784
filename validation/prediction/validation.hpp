// Measured times beside predicted ones. See docs/validation.md.
#pragma once

#include <map>

#include "sim/profile.hpp"
#include "validation/measurements/run_record.hpp"

namespace collsim::real {

struct EmulationFacts {
  double scale = 1;  ///< of every bandwidth
  std::map<LinkId, std::uint64_t> carried_bytes{};
};

struct Validation {
  std::vector<Observation> observations{};  ///< by size
  std::vector<Skip> skipped{};
  int unpredicted = 0;  ///< of the skipped, those whose schedule was measured but not rebuilt
  Profile profile{};
  std::optional<EmulationFacts> emulation{};
  std::vector<std::string> notes{};  ///< what a reader must know to judge the figures
  std::string failure{};             ///< of the run, if it ended early or gave wrong values

  /// Of the errors' absolute values.
  double median_error() const;
  const Observation& worst() const;
};

struct Ranking {
  Bytes size;
  std::string measured_best;
  std::string predicted_best;
  /// Pairs whose first was predicted to be no slower, but was slower, by more than a tie allows.
  std::vector<std::pair<std::string, std::string>> swapped{};
};

inline constexpr std::string_view tcp_caveat =
    "TCP checks the schedules and how they share links. It proves nothing about the latency, "
    "protocols or congestion control of NVLink or RDMA.";

/// A swap in which the ratio of two times is predicted to within this is a tie.
inline constexpr double tie_margin = 0.05;

/// One for each size that has several algorithms.
std::vector<Ranking> rankings(const Validation& validation);

}  // namespace collsim::real
