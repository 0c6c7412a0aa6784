#include "cli/cluster_flags.hpp"
#include "cli/common_flags.hpp"
#include "cli/fabric_flags.hpp"
#include "cli/group_flags.hpp"
#include "cli/problem_flags.hpp"
#include "cli/table.hpp"
#include "topologies/error.hpp"
#include "topologies/text.hpp"
#include "validation/calibration/reports.hpp"

namespace collsim::cli {
namespace {

std::string table_of(const Layout& layout, const Profile& profile, std::span<const TunerRow> rows) {
  std::vector<Row> table{{"collective", "from bytes", "method", "most gain over NCCL's choice"}};
  for (const TunerRow& row : rows) {
    table.push_back({to_string(row.collective), std::to_string(row.least_bytes),
                     to_string(row.method), fmt::format("{:.2f}x", row.gain)});
  }
  using enum Align;
  return fmt::format(
      "Predicted with profile {}\n{}\nUse the table only where every communicator has {} on {}: "
      "the example tuner gives any other a single channel.\n",
      profile.name, tabulate(table, {left, right, left, right}), counted(layout.ranks, "rank"),
      counted(layout.boxes, "node"));
}

void run(const Arguments& arguments) {
  one_of(arguments, "format", {"nccl"});
  const std::vector<std::string> inputs{arguments.operand, arguments.one("profile")};
  const Outputs outputs(arguments, {"json"}, inputs);
  const OutputFile file = output_from(arguments, "output", outputs, inputs);
  const Fabric fabric = fabric_from(arguments);
  const Group group = group_from(arguments, fabric);
  if (group.size() == 1)
    throw InputError("a single rank sends nothing, so there is nothing to tune");
  const Problem problem =
      at_place(arguments.operand, [&] { return Problem(fabric, group, Collective::allreduce); });
  const Layout layout = layout_aloud(problem);
  const Profile profile = nccl_profile_from(arguments, fabric, layout);
  const std::vector<TunerRow> rows = tune(layout, nccl_costs_for(profile, layout));
  outputs.emit(table_of(layout, profile, rows),
               [&] { return tune_report(arguments.operand, problem, layout, profile, rows); },
               {{&file, [&] { return tuner_file(layout, rows); }}});
}

}  // namespace

Command tune_command() {
  return {"tune",
          "FABRIC",
          "Write a table for NCCL's example tuner, with the fastest method at each size",
          {"collsim tune h100:4 --format nccl -o nccl_tuner.conf"},
          with_fabric_flags(
              {Flag{"output", 'o', "FILE", "the table to write"}.needed(),
               Flag{"format", 0, "FORMAT", "nccl is the only one", "nccl"}.among({"nccl"}),
               nccl_profile_flag(), ranks_flag(), edit_flag()}),
          run};
}

}  // namespace collsim::cli
