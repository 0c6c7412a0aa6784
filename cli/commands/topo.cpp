// The `topo` command, which prints a fabric or saves it.
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/commands/commands.hpp"
#include "cli/console.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/fabric_flags.hpp"
#include "cli/flags/problem_flags.hpp"
#include "cli/output.hpp"
#include "cli/tables/table.hpp"
#include "cli/tables/wrapping.hpp"
#include "sim/platform/writer.hpp"
#include "sim/reports/topo.hpp"

namespace collsim::cli {
namespace {

std::string node_counts(const Fabric& fabric) {
  std::map<NodeKind, std::size_t> kinds;
  std::set<std::string> hosts;
  for (const Node& node : fabric.nodes()) {
    ++kinds[node.kind];
    if (!node.host.empty()) hosts.insert(node.host);
  }
  std::vector<std::string> parts;
  parts.reserve(kinds.size());
  for (const auto& [kind, count] : kinds) parts.push_back(counted(count, to_string(kind)));
  return listed(parts) + (hosts.empty() ? "" : ", in " + counted(hosts.size(), "host")) +
         (fabric.transport ? "; transport " + to_string(*fabric.transport) : "");
}

std::string rank_table(const Fabric& fabric) {
  std::vector<Row> rows{{"rank", "gpu", "host"}};
  for (const NodeId gpu : fabric.gpus()) {
    rows.push_back({std::to_string(rows.size() - 1), fabric.node(gpu).id, fabric.node(gpu).host});
  }
  return tabulate(rows, {Align::right, Align::left});
}

std::string link_table(const Fabric& fabric) {
  std::vector<Row> rows{{"from", "", "to", "class", "bandwidth", "latency"}};
  for (const LinkId id : fabric.links().ids()) {
    const Link& link = fabric.link(id);
    if (link.reverse.valid() && link.reverse < id) continue;
    rows.push_back({fabric.node(link.from).id, link.reverse.valid() ? "<->" : " ->",
                    fabric.node(link.to).id, link.link_class, to_string(link.bandwidth),
                    to_string(link.latency)});
  }
  using enum Align;
  return tabulate(rows, {left, left, left, left, right});
}

/// One-way links may suit a broadcast or a reduce, so only a disconnected fabric is refused.
void require_connected(const Fabric& fabric) {
  Fabric duplex;
  for (const Node& node : fabric.nodes()) duplex.add_node(node);
  for (const LinkId id : fabric.links().ids()) {
    const Link& link = fabric.link(id);
    if (link.reverse < id) duplex.add_link(link.from, link.to, {Bandwidth{1}});
  }
  require_paths(duplex, fabric.gpus().front(), fabric.gpus(), Direction::forward);
}

std::vector<std::string> fabric_formats() {
  return {"json", "simgrid"};
}

void run_topo(const Arguments& arguments) {
  const bool as_platform = one_of(arguments, "format", fabric_formats()) == "simgrid";
  std::vector<std::string> report_flags{"json"};
  if (!as_platform) report_flags.emplace_back("output");
  const Outputs outputs(arguments, report_flags, {arguments.operand});
  std::optional<OutputFile> platform_file;
  if (as_platform) {
    if (!arguments.has("output"))
      throw InputError("--format simgrid needs --output FILE; - is standard output");
    platform_file = output_file_from(arguments, "output", outputs, {arguments.operand});
  }

  const Fabric fabric = fabric_from(arguments);
  platform::WrittenPlatform written;
  at_place(arguments.operand, [&] {
    require_connected(fabric);
    if (as_platform) written = platform::write_platform(fabric);
  });
  for (const std::string& sentence : written.notes) print_note(sentence);
  outputs.emit(fmt::format("{}\n{}\n{}", wrapped(arguments.operand + ": " + node_counts(fabric)),
                           rank_table(fabric), link_table(fabric)),
               [&] { return topo_report_json(arguments.operand, fabric); },
               {{platform_file ? &*platform_file : nullptr, [&] { return written.xml; }}});
}

}  // namespace

Command topo_command() {
  return {"topo",
          "FABRIC",
          "Print a fabric, or save it as JSON to edit or as a SimGrid platform",
          {"collsim topo dgx1", "collsim topo fat-tree:gpus=32,oversubscription=2 -o fabric.json",
           "collsim topo h100:2 --format simgrid -o platform.xml"},
          with_fabric_flags(
              {{"output", 'o', "FILE", "save the fabric; as JSON, the same as --json"},
               Flag{"format", 0, "NAME", "of --output: json or simgrid", "json"}.with_choices(
                   fabric_formats()),
               edit_flag()}),
          run_topo};
}

}  // namespace collsim::cli
