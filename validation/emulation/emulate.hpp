#pragma once

#include "validation/prediction/validation.hpp"

namespace collsim::real {

struct EmulationRequest {
  std::vector<std::string> algorithms;  ///< if empty, all that apply
  std::vector<Bytes> sizes;
  JobSettings settings{};
  std::optional<double> scale{};  ///< by default, what this machine can carry
  /// Called before the run with the time that it should take.
  std::function<void(Seconds)> announce{};
  std::function<void(int done, int total)> progress{};
};

/// The factor, at most 1, on every bandwidth at which `cores` processors can carry the fabric.
double affordable_scale(const Fabric& fabric, int cores);

/// Simulates each algorithm, and then runs it on a copy of the fabric that is built on this
/// machine. Nothing is fitted: the prediction knows only the links' rates.
Validation emulate(const Problem& problem, const EmulationRequest& request);

}  // namespace collsim::real
