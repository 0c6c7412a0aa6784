#include "cli/flags/cluster_flags.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/problem_flags.hpp"
#include "cli/tables/bound_table.hpp"
#include "cli/tables/table.hpp"
#include "validation/calibration/reports.hpp"

namespace collsim::cli {
namespace {

std::string table_of(const Problem& problem, const NcclForecast& forecast) {
  std::vector<Row> rows{{"size", "time us", "algbw GB/s ", "busbw GB/s", "channels", "method"}};
  for (std::size_t i = 0; i < forecast.sizes.size(); ++i) {
    const Prediction& one = forecast.predictions[i];
    const double algbw = forecast.algbw_gigabytes(i);
    rows.push_back({to_string(forecast.sizes[i]), rounded(microseconds(one.time)),
                    rounded(algbw) + (forecast.above_bound(i) ? "!" : " "),
                    rounded(algbw * bus_factor(problem.collective(), problem.ranks())),
                    std::to_string(one.channels), to_string(one.method)});
  }
  using enum Align;
  std::string text = tabulate(rows, {right, right, right, right, right, left});
  if (forecast.switch_bound && forecast.switch_bound->algbw) {
    text += fmt::format(
        "\nUnder nvls the switches reduce, which raises the bound to {:.6g} GB/s algbw.\n! marks a "
        "rate above the bound for switches that do not.\n",
        forecast.switch_bound->algbw->gigabytes_per_second());
  }
  return text;
}

void run_predict(const Arguments& arguments) {
  const Outputs outputs(arguments, {"json"}, {arguments.operand, arguments.one("profile")});
  const std::vector<Bytes> sizes = arguments.read("sizes", parse_sizes);
  const Fabric fabric = fabric_from(arguments);
  const Problem problem = problem_from(arguments, fabric);
  const Layout layout = layout_aloud(problem);
  const Profile profile = nccl_profile_from(arguments, fabric, layout);
  const NcclForecast forecast = forecast_nccl(problem, layout, profile, sizes);
  outputs.emit(fmt::format("{}\nNCCL, with profile {}\n{}",
                           describe_bound(arguments.operand, problem, forecast.bound), profile.name,
                           table_of(problem, forecast)),
               [&] { return predict_report(arguments.operand, problem, profile, forecast); });
}

}  // namespace

Command predict_command() {
  return {"predict",
          "FABRIC",
          "Predict what nccl-tests would measure, on a fabric of any scale",
          {"collsim predict h100:32 --collective allgather"},
          problem_flags({sizes_flag("1KiB..8GiB"), nccl_profile_flag()}),
          run_predict};
}

}  // namespace collsim::cli
