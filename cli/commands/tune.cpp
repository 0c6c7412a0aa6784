#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/flags/cluster_flags.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/fabric_flags.hpp"
#include "cli/flags/group_flags.hpp"
#include "cli/flags/problem_flags.hpp"
#include "cli/tables/table.hpp"
#include "validation/calibration/reports.hpp"

namespace collsim::cli {
namespace {

std::string table_of(const Profile& profile, std::span<const TunerShape> shapes) {
  const TunerShape& first = shapes.front();
  std::vector<Row> table{{"collective", "from bytes", "method", "most gain over NCCL's choice"}};
  for (const TunerRow& row : first.rows) {
    table.push_back({to_string(row.collective), std::to_string(row.least_bytes),
                     to_string(row.method), fmt::format("{:.2f}x", row.gain)});
  }
  const auto named = std::ranges::count_if(
      shapes, [](const TunerShape& shape) { return shape.ranks != TunerShape::any; });
  std::string pat;
  for (const TunerRow& row : first.pat_rows) {
    pat += fmt::format("From {} to {} bytes, {} keeps NCCL's own choice of PAT where it can.\n",
                       row.least_bytes, row.most_bytes, to_string(row.collective));
  }
  using enum Align;
  return fmt::format(
      "Predicted with profile {}\n{}\n{}These rows are for {} on {}. The file also has rows for {} "
      "of communicator on this fabric, and wildcard rows for any other.\n",
      profile.name, tabulate(table, {left, right, left, right}), pat, counted(first.ranks, "rank"),
      counted(first.nodes, "node"), counted(named - 1, "other shape"));
}

void run_tune(const Arguments& arguments) {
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
  const std::vector<TunerShape> shapes = tune_shapes(fabric, layout, profile);
  outputs.emit(table_of(profile, shapes),
               [&] { return tune_report(arguments.operand, problem, profile, shapes); },
               {{&file, [&] { return tuner_file(shapes); }}});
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
               nccl_profile_flag(), ranks_flag(), relay_flag(), edit_flag()}),
          run_tune};
}

}  // namespace collsim::cli
