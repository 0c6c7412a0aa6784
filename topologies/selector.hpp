// Selects nodes and cables by shell patterns on their names.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

/// Splits `text` at each separator that no backslash escapes. The backslashes are kept.
std::vector<std::string> split_unescaped(std::string_view text, char separator);

/// Returns the nodes of one kind whose ids match `pattern`. Throws an InputError if none matches.
std::vector<NodeId> select_nodes(const Fabric& fabric, NodeKind kind, const std::string& pattern);

/// Returns the first direction of each cable that matches the patterns given. `ends` is A~B in
/// either order, A~B#N for the Nth such cable, or A for all cables at A. Throws an InputError if no
/// cable matches.
std::vector<LinkId> select_cables(const Fabric& fabric, const std::optional<std::string>& ends,
                                  const std::optional<std::string>& link_class);

}  // namespace collsim
