#pragma once

#include <fmt/core.h>

#include <map>

#include "base/text.hpp"

namespace collsim::cli {

/// What follows a table of results: a line for each `reason`, with every `algorithm` that had it.
template <class Skips>
std::string skipped_lines(const Skips& skipped) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const auto& one : skipped) by_reason[one.reason].push_back(one.algorithm);
  std::string text = skipped.empty() ? "" : "\n";
  for (const auto& [reason, names] : by_reason)
    text += fmt::format("skipped {}: {}\n", listed(names), reason);
  return text;
}

}  // namespace collsim::cli
