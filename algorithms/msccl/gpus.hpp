// What the models of a group's GPUs ask of a file.
#pragma once

#include <string>

#include "algorithms/msccl/runtime.hpp"
#include "algorithms/problem.hpp"

namespace collsim::msccl {

/// Blocks wait for each other, so all must be resident at once, and only one to a multiprocessor is
/// sure to be.
struct Residency {
  std::string gpu;  ///< the model with the fewest multiprocessors; empty if none is named
  int blocks;
};
Residency residency_of(const Problem& problem);

/// RCCL on AMD's GPUs, where no other runs, and Microsoft's elsewhere.
Runtime usual_runtime(const Problem& problem);

}  // namespace collsim::msccl
