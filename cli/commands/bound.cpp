// `collsim bound`: the highest bandwidth that a fabric allows a collective, and the cut that sets
// it.

#include "sim/reports/bound.hpp"

#include "algorithms/forests/synthesis.hpp"
#include "cli/commands/commands.hpp"
#include "cli/flags/problem_flags.hpp"
#include "cli/output.hpp"
#include "cli/tables/bound_table.hpp"

namespace collsim::cli {
namespace {

void run_bound(const Arguments& arguments) {
  const Outputs outputs(arguments, {"json"}, {arguments.operand});
  const Fabric fabric = fabric_from(arguments);
  const Problem problem = apply_switches_reduce_flag(arguments, problem_from(arguments, fabric));
  const std::optional<TreeCount> trees = trees_per_root_from(arguments);
  const Bound bound = trees ? forest_bound(problem, *trees) : compute_bound(problem);
  outputs.emit(
      describe_bound(arguments.operand, problem, bound) + cut_table(fabric, bound.cut.links),
      [&] { return bound_report_json(arguments.operand, problem, bound, trees); });
}

}  // namespace

Command bound_command() {
  return {"bound",
          "FABRIC",
          "Show the most that a fabric allows a collective, and the links that set that limit",
          {"collsim bound a100:4 --collective allgather",
           "collsim bound mi250:2 --collective broadcast --ranks 8-23 --root 3"},
          problem_flags({trees_per_root_flag(), switches_reduce_flag()}),
          run_bound};
}

}  // namespace collsim::cli
