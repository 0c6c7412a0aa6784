// What `export` and `deploy` share, and the two halves of `export`.
#pragma once

#include <string>
#include <vector>

#include "algorithms/algorithm.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"

namespace collsim::cli {

inline constexpr const char* mscclpp_format = "mscclpp";

inline std::vector<std::string> export_formats() {
  return {mscclpp_format, "msccl", "azure", "rccl"};
}

/// Parses a size that may be 0.
inline Bytes parse_least_size(const std::string& text) {
  return text == "0" ? Bytes() : parse_size(text);
}

/// One `export`, with what does not depend on the format.
struct ExportJob {
  const Arguments* arguments;
  const Outputs* outputs;
  const OutputFile* file;
  AlgorithmChoice choice;
  Problem problem;        ///< out of place
  std::string placement;  ///< empty if not given
  std::string name;
};

void export_xml(const ExportJob& job);
void export_plan(const ExportJob& job);

}  // namespace collsim::cli
