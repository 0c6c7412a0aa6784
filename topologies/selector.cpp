#include "topologies/selector.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "topologies/cables.hpp"

namespace collsim {
namespace {

bool matches(const std::string& pattern, const std::string& name) {
  // fnmatch would stop reading either string at its first zero byte.
  if (pattern.find('\0') != std::string::npos || name.find('\0') != std::string::npos)
    return pattern == name;
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

/// Escapes `text` if it is exactly a node's name, so that a name such as gpu[0] matches as written.
std::string as_pattern(const Fabric& fabric, const std::string& text) {
  const bool is_name = text.find('\\') == std::string::npos &&
                       std::ranges::count(fabric.nodes(), text, &Node::id) > 0;
  return is_name ? literal_pattern(text) : text;
}

NodeSet matching_nodes(const Fabric& fabric, const std::string& text,
                       std::optional<NodeKind> kind) {
  const std::string pattern = as_pattern(fabric, text);
  NodeSet chosen;
  std::vector<std::string> names;
  for (const Node& node : fabric.nodes()) {
    const bool eligible = !kind || node.kind == *kind;
    if (eligible) names.push_back(node.id);
    chosen.push_back(eligible && matches(pattern, node.id));
  }
  if (std::ranges::count(chosen, true) > 0) return chosen;
  const std::string noun = kind ? to_string(*kind) : "node";
  if (names.empty()) throw InputError("it matches nothing, as the fabric has no {}", noun);
  throw InputError("no {} matches \"{}\"; {}", noun, text, suggest(text, names));
}

void filter_by_ends(const Fabric& fabric, const std::string& text, std::vector<Cable>& cables) {
  const std::vector<std::string> numbered = split_unescaped(text, '#');
  const std::vector<std::string> ends = split_unescaped(numbered.front(), '~');
  if (numbered.size() > 2 || ends.size() > 2)
    throw InputError("\"{}\" names no link; write A~B, A~B#2 or A", text);
  const int number = numbered.size() == 1 ? 0 : at_place("after #", [&] {
    return parse_integer(numbered.back(), 1, Fabric::max_links);
  });
  const NodeSet first = matching_nodes(fabric, ends.front(), std::nullopt);
  const NodeSet second = matching_nodes(fabric, ends.size() == 2 ? ends.back() : "*", std::nullopt);
  std::erase_if(cables, [&](const Cable& cable) {
    const Link& link = fabric.link(cable.link);
    const bool joins =
        (first[link.from] && second[link.to]) || (first[link.to] && second[link.from]);
    return !joins || (number > 0 && cable.number != number);
  });
  if (cables.empty()) throw InputError("no link matches \"{}\"; `collsim topo` lists them", text);
}

void filter_by_class(const Fabric& fabric, const std::string& pattern, std::vector<Cable>& cables) {
  std::set<std::string> classes;
  std::erase_if(cables, [&](const Cable& cable) {
    const std::string& name = fabric.link(cable.link).link_class;
    if (!name.empty()) classes.insert(name);
    return !matches(pattern, name);
  });
  if (!cables.empty()) return;
  throw InputError("no link matches class \"{}\"; {}", pattern,
                   classes.empty() ? "these links have no class"
                                   : suggest(pattern, {classes.begin(), classes.end()}));
}

}  // namespace

std::vector<std::string> split_unescaped(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  bool escaped = false;
  for (const char letter : text) {
    if (letter == separator && !escaped) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
    escaped = !escaped && letter == '\\';
  }
  return parts;
}

std::vector<NodeId> select_nodes(const Fabric& fabric, NodeKind kind, const std::string& pattern) {
  const NodeSet chosen = matching_nodes(fabric, pattern, kind);
  std::vector<NodeId> nodes;
  for (const NodeId node : chosen.ids()) {
    if (chosen[node]) nodes.push_back(node);
  }
  return nodes;
}

std::vector<LinkId> select_cables(const Fabric& fabric, const std::optional<std::string>& ends,
                                  const std::optional<std::string>& link_class) {
  std::vector<Cable> cables = cables_of(fabric);
  if (cables.empty()) throw InputError("it matches nothing, as the fabric has no link");
  if (ends) filter_by_ends(fabric, *ends, cables);
  if (link_class) filter_by_class(fabric, *link_class, cables);
  std::vector<LinkId> links(cables.size());
  std::ranges::transform(cables, links.begin(), &Cable::link);
  return links;
}

}  // namespace collsim
