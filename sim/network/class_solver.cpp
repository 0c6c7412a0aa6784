// The classes come from colour refinement. Flows are alike if they cross resources that are alike.
// Resources are alike if they have the same capacity, and the same weight from each class of flows.
// A class of flows then acts as one flow, and a class of resources as one resource with the
// capacity of all its members. The fabric need not be symmetric: one slow link just makes a few
// more classes.
#include "sim/network/class_solver.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "base/hashing.hpp"
#include "base/numbering.hpp"
#include "sim/network/simgrid/solver.hpp"

namespace collsim::network {
namespace {

using Colour = std::uint64_t;
using Classes = Numbering<Colour, std::identity>;

class ClassSolver {
 public:
  ClassSolver(const Routes& routes, std::span<const int> positions, MaxMinProblem& problem)
      : problem_(problem) {
    constexpr int rounding_bits = 8;  // sums of the same rates differ with their order
    for (const MaxMinProblem::Flow& flow : problem.flows) {
      for (const int resource : routes[flow.route]) crossed_.push(positions[resource]);
      crossed_.close();
    }
    for (const MaxMinProblem::Constraint& constraint : problem.constraints) {
      const auto capacity =
          (std::bit_cast<Colour>(constraint.capacity) + (1U << (rounding_bits - 1U))) >>
          rounding_bits;
      colours_.push_back(mix(capacity, static_cast<Colour>(constraint.weight)));
    }
  }

  /// Splits classes until they are stable. Returns false once there are over `most` classes of
  /// flows.
  bool refine(int most) {
    for (int known = 0;;) {
      Classes constraints;
      for (const Colour colour : colours_) constraints.number(colour);
      if (std::exchange(known, constraints.count()) == constraints.count()) return true;
      std::vector<Colour> next = colours_;
      Classes flows;
      class_of_.clear();
      for (int i = 0; i < crossed_.count(); ++i) {
        Colour sum = 0;
        for (const int constraint : crossed_[i]) sum += colours_[constraint];
        const Colour colour = mix(sum, 0);
        class_of_.push_back(flows.number(colour));
        if (flows.count() > most) return false;
        const auto weight = static_cast<Colour>(problem_.flows[i].weight);
        for (const int constraint : crossed_[i]) next[constraint] += colour * weight;
      }
      for (std::size_t i = 0; i < next.size(); ++i) colours_[i] = mix(next[i], 0);
    }
  }

  void solve() {
    MaxMinProblem quotient;
    Classes constraints;
    for (std::size_t i = 0; i < colours_.size(); ++i) {
      const int number = constraints.number(colours_[i]);
      if (number == std::ssize(quotient.constraints))
        quotient.constraints.push_back({number, 0, 0});
      quotient.constraints[number].capacity += problem_.constraints[i].capacity;
      quotient.constraints[number].weight += problem_.constraints[i].weight;
    }
    Routes routes;
    for (int i = 0; i < crossed_.count(); ++i) {
      if (class_of_[i] == routes.count()) {
        for (const int constraint : crossed_[i])
          routes.push(constraints.number(colours_[constraint]));
        quotient.flows.push_back({routes.close(), 0});
      }
      quotient.flows[class_of_[i]].weight += problem_.flows[i].weight;
    }
    SimGridSolver(routes).solve(quotient);
    for (int i = 0; i < crossed_.count(); ++i)
      problem_.flows[i].rate = quotient.flows[class_of_[i]].rate;
  }

  /// Rates are max-min fair if and only if they fit, and each is the highest on a saturated
  /// resource.
  bool is_fair() const {
    constexpr double rounding = 1e-10;
    std::vector<double> used(colours_.size());
    std::vector<double> highest(colours_.size());
    for (int i = 0; const MaxMinProblem::Flow& flow : problem_.flows) {
      for (const int constraint : crossed_[i++]) {
        used[constraint] += flow.rate * flow.weight;
        highest[constraint] = std::max(highest[constraint], flow.rate);
      }
    }
    for (std::size_t i = 0; i < used.size(); ++i) {
      used[i] /= problem_.constraints[i].capacity;
      if (used[i] > 1 + rounding) return false;
    }
    for (int i = 0; const MaxMinProblem::Flow& flow : problem_.flows) {
      const auto limits = [&](int constraint) {
        return used[constraint] > 1 - rounding && flow.rate > highest[constraint] * (1 - rounding);
      };
      if (std::ranges::none_of(crossed_[i++], limits)) return false;
    }
    return true;
  }

 private:
  MaxMinProblem& problem_;
  FlatLists<int> crossed_;       // the indices of the constraints that each flow crosses
  std::vector<Colour> colours_;  // of each constraint
  std::vector<int> class_of_;    // each flow
};

}  // namespace

bool solve_by_classes(const Routes& routes, std::span<const int> positions,
                      MaxMinProblem& problem) {
  constexpr int worthwhile = 6;
  ClassSolver classes(routes, positions, problem);
  if (!classes.refine(static_cast<int>(problem.flows.size()) / worthwhile)) return false;
  classes.solve();
  return classes.is_fair();
}

}  // namespace collsim::network
