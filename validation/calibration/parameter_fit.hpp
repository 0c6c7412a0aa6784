// The robust fit of a profile's parameters, with a log-normal prior. See docs/nccl.md.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "sim/nccl/costs.hpp"

namespace collsim {

struct ParameterFit {
  double cost = 0;
  /// For each parameter, the posterior's standard deviation over the prior's. It is 1 where the
  /// data say nothing.
  std::vector<double> uncertainty{};
};

/// A parameter whose uncertainty is above this keeps its starting value.
inline constexpr double undetermined_above = 0.9;

/// Changes the parameters so that `log_errors`, each log(predicted / measured), are small. Their
/// present values are the start and the centre of the prior. The loss grows only linearly for large
/// errors, so that an outlier cannot drag the fit. `other_start`, if given, has a value for each
/// parameter; the fit is then also tried from there.
ParameterFit fit_parameters(std::span<const Parameter> parameters,
                            const std::function<std::vector<double>()>& log_errors,
                            int max_iterations, std::span<const double> other_start = {});

}  // namespace collsim
