// The readers of each format of trace. See docs/steps.md.
#pragma once

#include <string_view>

#include "base/io/json.hpp"
#include "workloads/readers/trace.hpp"

namespace collsim::workloads {

/// A Chakra execution trace. `rank` is that of its file's name.
RankTrace read_chakra(std::string_view bytes, int rank);
/// ASTRA-sim's file of groups. Empty if the document is something else.
std::optional<NamedGroups> read_named_groups(const Json& document);
/// A list of ranks, each of which it has once.
std::vector<int> read_rank_list(const Json& list);

/// A trace of PyTorch's profiler, Kineto.
RankTrace read_pytorch(std::string_view text);

bool is_simai(std::string_view text);
Workload read_simai(std::string_view text, const Placement& placement);

}  // namespace collsim::workloads
