// An MSCCL XML file as an algorithm on a fabric.
#pragma once

#include <optional>
#include <string>

#include "algorithms/algorithm.hpp"
#include "algorithms/msccl/document.hpp"

namespace collsim::msccl {

/// The same for two problems if paths that suit one suit the other.
std::string fingerprint(const Problem& problem);

/// The document's verified schedule, with each connection routed through its channel's plane.
/// With `use_hints`, it keeps the paths and weights of an export for this fabric. An InputError if
/// the document is for another problem.
Schedule place(const Document& document, const Problem& problem, bool use_hints = true);

/// The FILE of FILE[:key=value,...], unless `spec` looks like the name of an algorithm.
std::optional<std::string> file_of(const std::string& spec);

/// Reads the file, if `spec` names one.
std::optional<AlgorithmChoice> choose_file(const std::string& spec);

}  // namespace collsim::msccl
