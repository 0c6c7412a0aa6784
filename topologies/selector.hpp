// Choosing nodes and cables by patterns of their names.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

/// The parts between those separators that no backslash escapes. The escapes are kept.
std::vector<std::string> split_unescaped(std::string_view text, char separator);

/// The nodes of a kind whose ids match a shell pattern. An InputError if there are none.
std::vector<NodeId> select_nodes(const Fabric& fabric, NodeKind kind, const std::string& pattern);

/// The first direction of each cable that matches both patterns, where they are given. `ends` is
/// A~B in either order, A~B#N for the Nth such cable, or A for all at A. An InputError if none
/// does.
std::vector<LinkId> select_cables(const Fabric& fabric, const std::optional<std::string>& ends,
                                  const std::optional<std::string>& link_class);

}  // namespace collsim
