// The result of `validate`: measured and predicted times, and whether they rank algorithms alike.
// See docs/running.md.
#pragma once

#include <map>

#include "sim/profile.hpp"
#include "validation/measurements/run_record.hpp"
#include "validation/prediction/shared_host.hpp"

namespace collsim::real {

struct EmulationFacts {
  double scale = 1;  ///< the factor by which every bandwidth was multiplied
  std::map<LinkId, std::uint64_t> carried_bytes{};  ///< as the kernel counted them
};

struct Validation {
  std::vector<Observation> observations{};  ///< in order of size
  std::vector<Skip> skipped{};
  int unpredicted = 0;  ///< skipped results whose schedule could not be rebuilt
  Profile profile{};
  std::vector<HostCosts> shared_host{};  ///< if not empty, these gave the times, and not `profile`
  std::optional<EmulationFacts> emulation{};
  std::vector<std::string> notes{};  ///< caveats about the figures
  std::string failure{};             ///< set if the run ended early or gave wrong values

  /// Returns the median of the errors' absolute values.
  double median_error() const;
  /// Returns the observation with the largest absolute error.
  const Observation& worst() const;
};

/// How the measured and the predicted order of the algorithms compare at one size.
struct Ranking {
  Bytes size;
  std::string measured_best;
  std::string predicted_best;
  /// Pairs whose first algorithm was predicted to be no slower, but measured slower, beyond a tie.
  std::vector<std::pair<std::string, std::string>> swapped{};
};

inline constexpr std::string_view tcp_caveat =
    "TCP checks the schedules and how they share links. It proves nothing about the latency, "
    "protocols or congestion control of NVLink or RDMA.";

/// A swapped pair counts as a tie if the ratio of its times was predicted to within this share.
inline constexpr double tie_margin = 0.05;

/// Returns a ranking for each size that has several algorithms.
std::vector<Ranking> rankings(const Validation& validation);

}  // namespace collsim::real
