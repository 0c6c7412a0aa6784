// `collsim predict`: the times that nccl-tests would measure.
#include <fmt/format.h>

#include "cli/commands/commands.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/group_flags.hpp"
#include "cli/flags/nccl_flags.hpp"
#include "cli/flags/problem_flags.hpp"
#include "cli/flags/simulation_flags.hpp"
#include "cli/output.hpp"
#include "cli/tables/bound_table.hpp"
#include "cli/tables/prediction_table.hpp"
#include "cli/tables/wrapping.hpp"
#include "validation/calibration/reports.hpp"

namespace collsim::cli {
namespace {

void run_predict(const Arguments& arguments) {
  const Outputs outputs(arguments, {"json"}, {arguments.operand, arguments.value("profile")});
  std::vector<Bytes> sizes = arguments.read("sizes", parse_sizes);
  const Fabric fabric = fabric_from(arguments);
  const Problem problem = problem_from(arguments, fabric);
  sizes = with_matrix_size(arguments, problem).read("sizes", parse_sizes);
  NcclModel model(fabric, problem.group());
  print_assumptions(model);
  const Profile profile = nccl_profile_from(arguments, fabric);
  const NcclForecast forecast =
      forecast_nccl(problem, model, profile, sizes, driver_from(arguments));
  outputs.emit(fmt::format("{}\n{}{}", describe_bound(arguments.operand, problem, forecast.bound),
                           wrapped("NCCL, with profile " + profile.name),
                           prediction_table(problem, forecast)),
               [&] { return predict_report(arguments.operand, problem, profile, forecast); });
}

}  // namespace

Command predict_command() {
  return {"predict",
          "FABRIC",
          "Predict what nccl-tests would measure, on a fabric of any scale",
          {"collsim predict h100:32 --collective allgather"},
          problem_flags({sizes_flag("1KiB..8GiB"), nccl_profile_flag(), no_shortcuts_flag()}),
          run_predict};
}

}  // namespace collsim::cli
