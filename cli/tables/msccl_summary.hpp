// The summary of an MSCCL XML file that `export` and `verify` print.
#pragma once

#include <string>

#include "algorithms/msccl/document.hpp"

namespace collsim::cli {

/// The lines that say what a verified file does, what it uses, and which runtimes it fits.
std::string msccl_summary(const std::string& file, const msccl::Document& document);

}  // namespace collsim::cli
