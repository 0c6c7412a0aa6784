// Bounded nonlinear least squares, for the fits of `calibrate` and of the probes of `validate`.
#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <vector>

namespace collsim {

/// One unknown. Scale it so that a change of 1 is large, and a change of 0.001 is small.
struct FitVariable {
  double start = 0;
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();  ///< equal to `lower` to fix the value
};

/// The cost to minimise is `residual_weight` x the sum of loss(residual), plus `prior_weight` x the
/// sum of variable^2 / 2.
struct LeastSquaresProblem {
  std::vector<FitVariable> variables;
  std::function<std::vector<double>(std::span<const double> values)> residuals;
  double residual_weight = 1;
  double prior_weight = 0;
  /// If set, the loss is pseudo-Huber, and grows linearly beyond this. Otherwise it is r^2 / 2.
  std::optional<double> huber_delta{};
  double tolerance = 1e-9;  ///< the search ends when a step lowers the cost by less than this share
  int max_iterations = 40;
};

struct LeastSquaresSolution {
  std::vector<double> values;
  double cost = 0;
  /// Of each variable, from the last Hessian. Without a prior, the data may leave them undefined.
  std::vector<double> standard_errors;
};

/// Returns the local minimum that is reached from the variables' starting values.
LeastSquaresSolution solve_least_squares(const LeastSquaresProblem& problem);

}  // namespace collsim
