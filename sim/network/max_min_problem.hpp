// The problem that decides how flows share bandwidth at one moment.
#pragma once

#include <vector>

#include "base/flat_lists.hpp"

namespace collsim::network {

/// The resources that each route crosses. A resource that is crossed twice is listed twice.
using Routes = FlatLists<int>;

/// Flows, and the capacities that they share by weighted max-min fairness. Solving the problem sets
/// each flow's `rate`.
struct MaxMinProblem {
  struct Flow {
    int route;
    double weight;
    double rate = 0;  ///< bytes a second for each unit of weight
  };
  struct Constraint {
    int resource;
    double capacity;  ///< bytes a second
    double weight;    ///< the total of the flows that cross the resource
  };

  std::vector<Flow> flows;
  std::vector<Constraint> constraints;  ///< one for each resource that some flow crosses
};

}  // namespace collsim::network
