#include "topologies/cables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace collsim {

bool is_second_direction(const Fabric& fabric, LinkId id) {
  const LinkId reverse = fabric.link(id).reverse;
  return reverse.valid() && reverse < id;
}

std::vector<Cable> cables_of(const Fabric& fabric) {
  std::map<std::pair<NodeId, NodeId>, int> between;
  const auto count = [&](LinkId id) -> int& {
    return between[std::minmax(fabric.link(id).from, fabric.link(id).to)];
  };
  std::vector<Cable> cables;
  for (const LinkId id : fabric.links().ids()) {
    if (!is_second_direction(fabric, id)) cables.push_back({id, ++count(id)});
  }
  for (Cable& cable : cables) cable.siblings = count(cable.link);
  return cables;
}

IdVector<LinkId, int> cable_positions(const Fabric& fabric) {
  IdVector<LinkId, int> positions;
  int cables = 0;
  for (const LinkId id : fabric.links().ids())
    positions.add(is_second_direction(fabric, id) ? positions[fabric.link(id).reverse] : cables++);
  return positions;
}

std::string literal_pattern(const std::string& name) {
  constexpr std::string_view special = "\\*?[,;~# \t\r\n";
  std::string pattern;
  for (const char letter : name) {
    if (special.find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

std::string cable_pattern(const Fabric& fabric, const Cable& cable) {
  const Link& link = fabric.link(cable.link);
  return fmt::format("{}~{}{}", literal_pattern(fabric.node(link.from).id),
                     literal_pattern(fabric.node(link.to).id),
                     cable.siblings > 1 ? fmt::format("#{}", cable.number) : "");
}

}  // namespace collsim
