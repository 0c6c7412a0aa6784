// `collsim synth`: finds spanning trees that meet the bound.
#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/commands/commands.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/problem_flags.hpp"
#include "cli/output.hpp"
#include "cli/tables/bound_table.hpp"
#include "cli/tables/forest_table.hpp"
#include "sim/reports/forest.hpp"
#include "sim/reports/tree_files.hpp"

namespace collsim::cli {
namespace {

/// True if --trees names an XML file. Throws InputError if that format cannot hold the node ids.
bool wants_xml(const std::string& path, const Fabric& fabric) {
  if (!lower(path).ends_with(".xml")) return false;
  for (const Node& node : fabric.nodes()) {
    if (node.id.find(',') == std::string::npos) continue;
    throw InputError(
        "--trees: tree XML joins ids with commas, but \"{}\" has one; rename it, or write JSON",
        node.id);
  }
  return true;
}

void require_edge_count_within_limit(const Problem& problem) {
  constexpr std::int64_t max_edges = std::int64_t{1} << 23;  // at about 200 bytes each
  const std::int64_t edges = std::ssize(forest_phases(problem.collective())) *
                             std::ssize(forest_roots(problem)) * (problem.ranks() - 1);
  if (edges > max_edges) {
    throw InputError(
        "--trees: there would be at least {} edges to write, and the limit is {}; leave out "
        "--trees, or choose fewer ranks with --ranks",
        edges, max_edges);
  }
}

void run_synth(const Arguments& arguments) {
  const Outputs outputs(arguments, {"json"}, {arguments.operand});
  const Fabric fabric = fabric_from(arguments);
  const Problem problem = problem_from(arguments, fabric);
  const ForestRequest request{trees_per_root_from(arguments),
                              arguments.read_if("max-height", integer_from(1, 65'536))};
  std::optional<OutputFile> trees;
  if (arguments.has("trees")) {
    trees = at_place("--trees",
                     [&] { return OutputFile(arguments.value("trees"), {arguments.operand}); });
    if (trees->is_standard_output() || outputs.includes(*trees)) {
      throw InputError("--trees needs a file of its own, such as trees.json or trees.xml");
    }
  }
  const bool as_xml = trees && wants_xml(arguments.value("trees"), fabric);
  if (trees) require_edge_count_within_limit(problem);

  const Synthesis synthesis = synthesise(problem, request);
  const Bound bound = compute_bound(problem);
  const auto report = [&] {
    return synth_report(arguments.operand, problem, request, bound, synthesis);
  };
  const auto trees_text = [&] {
    return as_xml ? trees_xml(problem, synthesis.forests.back())
                  : trees_json(report(), problem, synthesis);
  };
  outputs.emit(describe_bound(arguments.operand, problem, bound) +
                   describe_forests(request, synthesis, bound),
               report, {{trees ? &*trees : nullptr, trees_text}});
}

}  // namespace

Command synth_command() {
  return {"synth",
          "FABRIC",
          "Find shallow spanning trees that meet the bound",
          {"collsim synth a100:2 --collective allgather --trees trees.json",
           "collsim synth mi250:2 --collective allgather --trees-per-root 2 --max-height 5 --trees "
           "trees.xml"},
          problem_flags({trees_per_root_flag(),
                         {"max-height", 0, "H", "allow no taller tree, at a price in bandwidth"},
                         {"trees", 0, "FILE",
                          "write the trees: as ForestColl's XML to FILE.xml, else as JSON"}}),
          run_synth};
}

}  // namespace collsim::cli
