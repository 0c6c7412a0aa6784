// `collsim list`: the presets and the algorithms, with their options.
#include "sim/reports/list.hpp"

#include "cli/commands/commands.hpp"
#include "cli/output.hpp"
#include "cli/tables/list_table.hpp"

namespace collsim::cli {
namespace {

void run_list(const Arguments& arguments) {
  const Outputs outputs(arguments, {"json"}, {});
  outputs.emit(list_table(), list_report_json);
}

}  // namespace

Command list_command() {
  return {"list",
          "",
          "List the presets and the algorithms, with their options",
          {"collsim list"},
          {json_flag()},
          run_list};
}

}  // namespace collsim::cli
