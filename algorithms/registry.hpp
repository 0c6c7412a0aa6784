// Finds algorithms by name.
#pragma once

#include <string>
#include <vector>

#include "algorithms/algorithm.hpp"

namespace collsim {

/// The built-in algorithms, in the order in which tables show them.
const std::vector<Algorithm>& algorithms();

/// Returns the built-in algorithm or the MSCCL XML file that NAME[:key=value,...] names.
AlgorithmChoice choose_algorithm(const std::string& spec);

}  // namespace collsim
