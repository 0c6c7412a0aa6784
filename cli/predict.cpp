#include "cli/cluster_flags.hpp"
#include "cli/fabric_flags.hpp"
#include "cli/output.hpp"
#include "cli/problem_flags.hpp"
#include "cli/table.hpp"
#include "topologies/error.hpp"
#include "validation/calibration/reports.hpp"

namespace collsim::cli {
namespace {

void run(const Arguments& arguments) {
  const Outputs outputs(arguments, {"json"}, {arguments.operand, arguments.one("profile")});
  const std::vector<Bytes> sizes =
      at_place("--sizes", [&] { return parse_sizes(arguments.one("sizes")); });
  const Fabric fabric = fabric_from(arguments);
  const Problem problem = problem_from(arguments, fabric);
  const Layout layout = layout_aloud(problem);
  const Profile profile = nccl_profile_from(arguments, fabric, layout);
  const NcclCosts costs = nccl_costs_for(profile, layout);
  const Bound bound = compute_bound(problem);
  std::vector<Prediction> predictions;
  std::vector<Row> rows{{"size", "time us", "algbw GB/s", "busbw GB/s", "channels", "method"}};
  for (const Bytes size : sizes) {
    Prediction& one = predictions.emplace_back(
        predict(layout, costs, {problem.collective(), size}, costs.choices));
    // The model sees only part of the graph, so on an odd fabric the bound may know better.
    if (bound.algbw && !one.method.uses_switch())
      one.time = std::max(
          one.time, Seconds(static_cast<double>(size.count) / bound.algbw->bytes_per_second()));
    const double algbw =
        one.time > Seconds{} ? static_cast<double>(size.count) / one.time.count() / 1e9 : 0;
    rows.push_back({to_string(size), rounded(microseconds(one.time)), rounded(algbw),
                    rounded(algbw * bus_factor(problem.collective(), problem.ranks())),
                    std::to_string(one.channels), to_string(one.method)});
  }
  using enum Align;
  outputs.emit(fmt::format("{}\nNCCL, with profile {}\n{}",
                           describe_bound(arguments.operand, problem, bound), profile.name,
                           tabulate(rows, {right, right, right, right, right, left})),
               [&] {
                 return predict_report(arguments.operand, problem, bound, profile, sizes,
                                       predictions);
               });
}

}  // namespace

Command predict_command() {
  return {"predict",
          "FABRIC",
          "Predict what nccl-tests would measure, on a fabric of any scale",
          {"collsim predict h100:32 --collective allgather"},
          problem_flags({{"sizes", 's', "SIZES", "a list, or a doubling range such as 1MiB..1GiB",
                          "1KiB..8GiB"},
                         nccl_profile_flag()}),
          run};
}

}  // namespace collsim::cli
