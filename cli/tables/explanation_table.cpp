#include "cli/tables/explanation_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "cli/tables/table.hpp"
#include "cli/tables/wrapping.hpp"

namespace collsim::cli {
namespace {

using enum Align;

std::string in_us(Seconds time) {
  return rounded(microseconds(time));
}

std::string critical_path_table(const JointComparison& joint) {
  std::vector<Row> rows{{"group", "size", "algorithm", "time", "latency", "transfer", "contention",
                         "reduction", "messages"}};
  for (std::size_t number = 0; number < joint.groups.size(); ++number) {
    const GroupComparison& group = joint.groups[number];
    for (std::size_t i = 0; i < group.paths.size(); ++i) {
      const Result& result = group.comparison.results[i];
      const CriticalPath& path = group.paths[i];
      rows.push_back({std::to_string(number), to_string(result.size), result.algorithm,
                      in_us(result.time), in_us(path.latency), in_us(path.transfer),
                      in_us(path.contention), in_us(path.reduction),
                      std::to_string(path.messages)});
    }
  }
  std::vector<Align> aligns{right, right, left, right};
  if (joint.groups.size() == 1) {
    for (Row& row : rows) row.erase(row.begin());
    aligns.erase(aligns.begin());
  }
  return "\nThe critical path, in us\n" + tabulate(rows, aligns);
}

std::string class_label(const Link& link) {
  return link.link_class.empty() ? "no class" : link.link_class;
}

std::string idle_lines(const Fabric& fabric, const LinkTraffic& traffic) {
  std::map<std::string, std::size_t> by_class;
  std::vector<std::string> links;
  for (const LinkId id : traffic.idle_links()) {
    const Link& link = fabric.link(id);
    ++by_class[class_label(link)];
    links.push_back(fmt::format("{} -> {}", fabric.node(link.from).id, fabric.node(link.to).id));
  }
  if (links.empty()) return "no link is idle\n";
  std::vector<std::string> counts;
  counts.reserve(by_class.size());
  for (const auto& [name, count] : by_class) counts.push_back(fmt::format("{} {}", count, name));
  std::string text = fmt::format("idle links: {} of {}, each way counted ({}): {}\n", links.size(),
                                 fabric.links().size(), listed(counts), listed(links, 2));
  for (const auto& [kind, noun] :
       {std::pair(NodeKind::nic, "NICs"), std::pair(NodeKind::network_switch, "switches")}) {
    std::vector<std::string> names;
    for (const NodeId node : traffic.idle_nodes(fabric, kind))
      names.push_back(fabric.node(node).id);
    if (!names.empty()) text += fmt::format("idle {}: {}\n", noun, listed(names, 32));
  }
  return wrapped(text);
}

std::string busiest_links_table(const Fabric& fabric, const Result& result,
                                const LinkTraffic& traffic) {
  constexpr std::size_t max_rows = 8;
  const std::vector<LinkId> busiest = traffic.busiest(fabric);
  std::vector<Row> rows{{"from", "to", "class", "bytes", "times the size", "utilisation"}};
  for (std::size_t i = 0; i < std::min(busiest.size(), max_rows); ++i) {
    const Link& link = fabric.link(busiest[i]);
    const std::uint64_t bytes = traffic.bytes[busiest[i]].count;
    rows.push_back({fabric.node(link.from).id, fabric.node(link.to).id, link.link_class,
                    std::to_string(bytes),
                    rounded(static_cast<double>(bytes) / static_cast<double>(result.size.count)),
                    fmt::format("{:.1f}%", 100 * traffic.utilisation(fabric, busiest[i]))});
  }
  return wrapped(fmt::format("\n{} at {}: the busiest of {} in use", result.algorithm,
                             to_string(result.size), counted(busiest.size(), "link"))) +
         tabulate(rows, {left, left, left, right}) + idle_lines(fabric, traffic);
}

}  // namespace

std::string slowdown_table(const GroupComparison& group) {
  std::vector<Row> rows{{"size", "algorithm", "alone us", "together us", "slowdown", ""}};
  for (std::size_t i = 0; i < group.alone.size(); ++i) {
    const Result& result = group.comparison.results[i];
    const std::optional<double> slowdown = group.slowdown(i);
    rows.push_back({to_string(result.size), result.algorithm, in_us(group.alone[i]),
                    in_us(result.time), slowdown ? fmt::format("{:.2f}x", *slowdown) : "-",
                    result.protocol, result.winner ? "winner" : ""});
  }
  if (!group.comparison.results.front().protocol.empty()) rows[0].back() = "protocol";
  return "\nEach algorithm alone, and while the other groups run too\n" +
         tabulate(rows, {right, left, right});
}

std::string explanation_tables(const JointComparison& joint) {
  if (joint.traffic.empty()) return "";
  const GroupComparison& first = joint.groups.front();
  const std::vector<Result>& results = first.comparison.results;
  const Bytes largest = results[headline_result(joint)].size;
  std::string text = critical_path_table(joint);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].size == largest)
      text += busiest_links_table(first.problem.fabric(), results[i], joint.traffic[i]);
  }
  return text;
}

}  // namespace collsim::cli
