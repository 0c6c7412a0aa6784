// Algorithms that come from files: a plan of collsim's, an MSCCL++ plan, or MSCCL XML.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "algorithms/algorithm.hpp"
#include "algorithms/msccl/document.hpp"
#include "algorithms/mscclpp/document.hpp"
#include "algorithms/plan_file/document.hpp"

namespace collsim {

/// Returns the FILE of FILE[:key=value,...]. Empty if `spec` looks like the name of an algorithm.
std::optional<std::string> algorithm_file_of(const std::string& spec);

using AlgorithmFile = std::variant<plans::Document, mscclpp::Document, msccl::Document>;

/// Reads a file of whichever kind its text shows.
AlgorithmFile read_algorithm_text(std::string_view text);
AlgorithmFile read_algorithm_file(const std::string& path);

/// Loads the file that `spec` names. Empty if `spec` names no file.
std::optional<AlgorithmChoice> load_algorithm_file(const std::string& spec);

}  // namespace collsim
