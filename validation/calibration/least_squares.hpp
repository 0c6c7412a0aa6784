#pragma once

#include <functional>
#include <span>
#include <vector>

#include "sim/nccl/costs.hpp"

namespace collsim {

struct Fit {
  double cost = 0;
  /// For each parameter: its spread after the data, over its spread before. 1 if they say nothing.
  std::vector<double> doubt{};
};

/// Moves the parameters so that the `errors` are small, from their present values, which are also
/// the prior. An error is a logarithm of predicted / measured; large ones count only in proportion,
/// so that a stray row cannot drag the fit. A parameter that the data leave in doubt is not moved.
Fit fit_robustly(std::span<const Parameter> parameters,
                 const std::function<std::vector<double>()>& errors, int most_rounds);

/// The doubt above which a parameter keeps its value.
inline constexpr double undetermined = 0.9;

}  // namespace collsim
