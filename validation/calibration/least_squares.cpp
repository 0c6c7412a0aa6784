// Levenberg-Marquardt with a finite-difference Jacobian. Steps are projected onto the bounds, and
// the robust loss is handled by reweighting the residuals in each iteration.
#include "validation/calibration/least_squares.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace collsim {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

class LevenbergMarquardt {
 public:
  explicit LevenbergMarquardt(const LeastSquaresProblem& problem)
      : problem_(problem), count_(std::ssize(problem.variables)), point_(count_) {
    for (Index i = 0; i < count_; ++i) point_[i] = problem.variables[i].start;
    residuals_ = residuals_at(point_);
  }

  LeastSquaresSolution solve() {
    double damping = 1;
    for (int iteration = 0; iteration < problem_.max_iterations; ++iteration) {
      linearise();
      const double before = cost();
      while (damping < 1e7 && !try_step(damping)) damping *= 5;
      if (before - cost() <= problem_.tolerance * before) break;
      damping /= 5;
    }
    return {{point_.begin(), point_.end()}, cost(), standard_errors()};
  }

 private:
  std::vector<double> residuals_at(const VectorXd& point) const {
    return problem_.residuals({point.data(), problem_.variables.size()});
  }

  double cost() const { return cost_of(point_, residuals_); }

  double cost_of(const VectorXd& point, const std::vector<double>& residuals) const {
    const double weight = problem_.residual_weight;
    const std::optional<double> delta = problem_.huber_delta;
    double total = problem_.prior_weight * point.squaredNorm() / 2;
    for (const double residual : residuals) {
      total += delta ? weight * *delta * (std::hypot(*delta, residual) - *delta)
                     : weight * residual * residual / 2;
    }
    return total;
  }

  /// The weight under which the residual's square has the same slope as its loss.
  double weight_of(double residual) const {
    const std::optional<double> delta = problem_.huber_delta;
    return delta ? problem_.residual_weight * *delta / std::hypot(*delta, residual)
                 : problem_.residual_weight;
  }

  MatrixXd jacobian() const {
    constexpr double difference = 1e-3;
    MatrixXd slopes = MatrixXd::Zero(std::ssize(residuals_), count_);
    for (Index i = 0; i < count_; ++i) {
      const FitVariable& variable = problem_.variables[i];
      if (variable.lower == variable.upper) continue;
      // Step down, since the variable may be at its upper bound, unless the lower bound is near.
      const double step = point_[i] - difference < variable.lower ? difference : -difference;
      VectorXd nearby = point_;
      nearby[i] += step;
      const std::vector<double> moved = residuals_at(nearby);
      for (Index row = 0; row < slopes.rows(); ++row)
        slopes(row, i) = (moved[row] - residuals_[row]) / step;
    }
    return slopes;
  }

  /// Sets the gradient and the Gauss-Newton Hessian at the current point.
  void linearise() {
    const MatrixXd slopes = jacobian();
    hessian_ = problem_.prior_weight * MatrixXd::Identity(count_, count_);
    gradient_ = problem_.prior_weight * point_;
    for (Index row = 0; row < slopes.rows(); ++row) {
      const double weight = weight_of(residuals_[row]);
      for (Index i = 0; i < count_; ++i) {
        gradient_[i] += weight * residuals_[row] * slopes(row, i);
        for (Index j = 0; j < count_; ++j)
          hessian_(i, j) += weight * slopes(row, i) * slopes(row, j);
      }
    }
  }

  /// Takes one damped step if that lowers the cost, and returns whether it did.
  bool try_step(double damping) {
    constexpr double max_step = 1.5;
    MatrixXd damped = hessian_;
    for (Index i = 0; i < count_; ++i) {
      const FitVariable& variable = problem_.variables[i];
      const bool bound_is_active = (point_[i] >= variable.upper && gradient_[i] < 0) ||
                                   (point_[i] <= variable.lower && gradient_[i] > 0);
      damped(i, i) += bound_is_active ? 1e15 : damping;
    }
    const VectorXd step = damped.llt().solve(gradient_);
    const double shrink = std::max(1.0, step.cwiseAbs().maxCoeff() / max_step);
    VectorXd next(count_);
    for (Index i = 0; i < count_; ++i) {
      const FitVariable& variable = problem_.variables[i];
      next[i] = std::clamp(point_[i] - (step[i] / shrink), variable.lower, variable.upper);
    }
    std::vector<double> residuals = residuals_at(next);
    if (!(cost_of(next, residuals) < cost())) return false;
    point_ = next;
    residuals_ = std::move(residuals);
    return true;
  }

  std::vector<double> standard_errors() const {
    const MatrixXd covariance = hessian_.llt().solve(MatrixXd::Identity(count_, count_));
    std::vector<double> errors(count_);
    for (Index i = 0; i < count_; ++i) errors[i] = std::sqrt(covariance(i, i));
    return errors;
  }

  const LeastSquaresProblem& problem_;
  Index count_;
  VectorXd point_;
  std::vector<double> residuals_;
  MatrixXd hessian_;
  VectorXd gradient_;
};

}  // namespace

LeastSquaresSolution solve_least_squares(const LeastSquaresProblem& problem) {
  return LevenbergMarquardt(problem).solve();
}

}  // namespace collsim
