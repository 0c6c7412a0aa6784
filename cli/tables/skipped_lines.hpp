// The lines that follow a table of results, about the algorithms that were skipped.
#pragma once

#include <fmt/format.h>

#include <map>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "cli/tables/wrapping.hpp"

namespace collsim::cli {

/// A line for each `reason` among the items of `skipped`, naming each `algorithm` skipped for it.
template <class Skips>
std::string skipped_lines(const Skips& skipped) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const auto& skip : skipped) by_reason[skip.reason].push_back(skip.algorithm);
  std::string text = skipped.empty() ? "" : "\n";
  for (const auto& [reason, names] : by_reason)
    text += fmt::format("skipped {}: {}\n", listed(names), reason);
  return wrapped(text);
}

}  // namespace collsim::cli
