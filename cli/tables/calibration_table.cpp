#include "cli/tables/calibration_table.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/tables/table.hpp"
#include "cli/tables/wrapping.hpp"
#include "sim/nccl/protocols.hpp"

namespace collsim::cli {

std::string calibration_tables(std::span<const Experiment> experiments,
                               const Calibration& calibration) {
  std::vector<Row> values{{"parameter", "value", "default", "status", "meaning"}};
  std::vector<std::string> defaults;
  for (const FittedValue& value : calibration.values) {
    if (value.status == "default") {
      defaults.push_back(fmt::format("{}={}", value.name, value.value));
    } else {
      values.push_back({value.name, value.value, value.default_value, value.status, value.meaning});
    }
  }
  std::vector<Row> fits{{"fabric", "log", "rows", "error before", "error after"}};
  for (std::size_t i = 0; const Experiment& experiment : experiments) {
    const Profile usual = with_protocols(builtin_nccl_profile(), *experiment.fabric);
    fits.push_back({experiment.fabric_name, experiment.log_name,
                    std::to_string(experiment.calls.size()),
                    fmt::format("{:.1f}%", 100 * mean_error(experiment, usual)),
                    fmt::format("{:.1f}%", 100 * calibration.errors[i++])});
  }
  using enum Align;
  std::string text = tabulate(values, {left, right, right, left});
  if (!defaults.empty())
    text += wrapped(fmt::format("\nNot determined by the data, so left at their defaults: {}",
                                listed(defaults, defaults.size())));
  for (const std::string& finding : calibration.findings)
    text += wrapped(fmt::format("Note: {}.", finding));
  return fmt::format(
      "{}\nMean absolute error on the rows that were fitted; other rows will do worse\n{}", text,
      tabulate(fits, {left, left, right}));
}

}  // namespace collsim::cli
