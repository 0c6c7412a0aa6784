// `validate --emulate`: checks predictions against real TCP on a rate-limited copy of the fabric.
#pragma once

#include "sim/network/driver.hpp"
#include "validation/prediction/validation.hpp"

namespace collsim::real {

struct EmulationRequest {
  std::vector<std::string> algorithms;  ///< if empty, all that apply
  std::vector<Bytes> sizes;
  JobSettings settings{};
  std::optional<double> scale{};  ///< the factor on bandwidths; affordable_scale by default
  /// Called before the run with the time that it should take.
  std::function<void(Seconds)> announce{};
  std::function<void(int done, int total)> progress{};
  SimGridDriver driver = SimGridDriver::fastest;
};

/// Returns the factor, at most 1, on every bandwidth at which `cores` cores can carry the traffic.
double affordable_scale(const Fabric& fabric, int cores);

/// Simulates each algorithm, and then runs it on a copy of the fabric that is built on this
/// machine. Nothing is fitted: the prediction knows only the links' rates.
Validation emulate(const Problem& problem, const EmulationRequest& request);

}  // namespace collsim::real
