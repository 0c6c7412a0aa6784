// Levenberg-Marquardt on the parameters' logarithms, with rows reweighted in each round for a
// pseudo-Huber loss. The only file that includes Eigen.
#include "validation/calibration/least_squares.hpp"

#include <Eigen/Cholesky>
#include <cmath>

namespace collsim {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double knee = 0.03;  // errors beyond it count in proportion
constexpr double noise = 0.04;
// A model's errors at neighbouring sizes are much alike, so many rows say little more than these.
constexpr double independent_rows = 60;

/// Works in units of each parameter's spread, from its first value, so that the prior is standard.
class Solver {
 public:
  Solver(std::span<const Parameter> parameters, const std::function<std::vector<double>()>& errors)
      : parameters_(parameters),
        errors_(errors),
        count_(std::ssize(parameters)),
        start_(count_),
        most_(count_),
        at_(VectorXd::Zero(count_)),
        held_(parameters.size(), false) {
    for (Index i = 0; i < count_; ++i) {
      start_[i] = *parameters[i].value;
      most_[i] = std::log(parameters[i].most / start_[i]) / parameters[i].spread;
    }
    residuals_ = errors_at(at_);
    weight_ =
        std::min(1.0, independent_rows / static_cast<double>(residuals_.size())) / (noise * noise);
  }

  void descend(int most_rounds) {
    double damping = 1;
    for (int round = 0; round < most_rounds; ++round) {
      linearise();
      const double before = cost();
      while (damping < 1e7 && !try_step(damping)) damping *= 5;
      if (before - cost() < 1e-4 * before) break;
      damping /= 5;
    }
  }

  std::vector<double> doubts() const {
    const MatrixXd covariance = curvature_.llt().solve(MatrixXd::Identity(count_, count_));
    std::vector<double> doubt(count_);
    for (Index i = 0; i < count_; ++i) doubt[i] = std::sqrt(covariance(i, i));
    return doubt;
  }

  /// Returns whether that moved any.
  bool hold_undetermined(const std::vector<double>& doubt) {
    bool moved = false;
    for (Index i = 0; i < count_; ++i) {
      held_[i] = doubt[i] > undetermined;
      moved = moved || (held_[i] && at_[i] != 0);
      if (held_[i]) at_[i] = 0;
    }
    residuals_ = errors_at(at_);
    return moved;
  }

  double cost() const { return cost_of(at_, residuals_); }
  void settle() const { set(at_); }

 private:
  void set(const VectorXd& at) const {
    for (Index i = 0; i < count_; ++i)
      *parameters_[i].value =
          std::min(start_[i] * std::exp(at[i] * parameters_[i].spread), parameters_[i].most);
  }

  std::vector<double> errors_at(const VectorXd& at) const {
    set(at);
    return errors_();
  }

  double cost_of(const VectorXd& at, const std::vector<double>& residuals) const {
    double total = at.squaredNorm() / 2;
    for (const double residual : residuals)
      total += weight_ * knee * (std::hypot(knee, residual) - knee);
    return total;
  }

  void linearise() {
    constexpr double nudge = -1e-3;  // downwards, as a parameter may be at its limit
    const Index rows = std::ssize(residuals_);
    MatrixXd slopes = MatrixXd::Zero(rows, count_);
    for (Index i = 0; i < count_; ++i) {
      if (held_[i]) continue;
      VectorXd near = at_;
      near[i] += nudge;
      const std::vector<double> moved = errors_at(near);
      for (Index row = 0; row < rows; ++row)
        slopes(row, i) = (moved[row] - residuals_[row]) / nudge;
    }
    curvature_ = MatrixXd::Identity(count_, count_);
    gradient_ = at_;
    for (Index row = 0; row < rows; ++row) {
      const double weight = weight_ * knee / std::hypot(knee, residuals_[row]);
      for (Index i = 0; i < count_; ++i) {
        gradient_[i] += weight * residuals_[row] * slopes(row, i);
        for (Index j = 0; j < count_; ++j)
          curvature_(i, j) += weight * slopes(row, i) * slopes(row, j);
      }
    }
  }

  bool try_step(double damping) {
    constexpr double longest = 1.5;
    MatrixXd damped = curvature_;
    for (Index i = 0; i < count_; ++i) {
      const bool pressed = at_[i] >= most_[i] && gradient_[i] < 0;
      damped(i, i) += pressed ? 1e15 : damping;
    }
    VectorXd next = damped.llt().solve(gradient_);
    const double length = std::max(1.0, next.cwiseAbs().maxCoeff() / longest);
    for (Index i = 0; i < count_; ++i) next[i] = std::min(at_[i] - (next[i] / length), most_[i]);
    std::vector<double> residuals = errors_at(next);
    if (!(cost_of(next, residuals) < cost())) return false;
    at_ = next;
    residuals_ = std::move(residuals);
    return true;
  }

  std::span<const Parameter> parameters_;
  const std::function<std::vector<double>()>& errors_;
  Index count_;
  VectorXd start_;
  VectorXd most_;
  VectorXd at_;
  std::vector<bool> held_;
  std::vector<double> residuals_;
  double weight_ = 0;
  MatrixXd curvature_;
  VectorXd gradient_;
};

}  // namespace

Fit fit_robustly(std::span<const Parameter> parameters,
                 const std::function<std::vector<double>()>& errors, int most_rounds) {
  Solver solver(parameters, errors);
  solver.descend(most_rounds);
  std::vector<double> doubt = solver.doubts();
  if (solver.hold_undetermined(doubt)) solver.descend(most_rounds / 2);
  solver.settle();
  return {solver.cost(), std::move(doubt)};
}

}  // namespace collsim
