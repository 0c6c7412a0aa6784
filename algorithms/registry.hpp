#pragma once

#include <string>
#include <vector>

#include "algorithms/algorithm.hpp"

namespace collsim {

/// The built-in algorithms, in the order in which tables show them.
const std::vector<Algorithm>& algorithms();

/// The built-in algorithm that NAME[:key=value,...] asks for, or else an MSCCL XML file.
AlgorithmChoice choose_algorithm(const std::string& spec);

}  // namespace collsim
