#include "cli/tables/sweep_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/tables/table.hpp"
#include "cli/tables/wrapping.hpp"

namespace collsim::cli {
namespace {

std::string speedup_range(const std::vector<double>& speedups) {
  if (speedups.empty()) return "-";
  const auto [least, most] = std::ranges::minmax(speedups);
  return most - least < 0.005 ? fmt::format("{:.2f}x", most)
                              : fmt::format("{:.2f}-{:.2f}x", least, most);
}

std::string winners_table(const Json& report) {
  const auto size_at = [](const Json& object, const char* key) {
    return to_string(Bytes{object[key].get<std::uint64_t>()});
  };
  std::map<std::size_t, double> peaks;
  std::map<std::size_t, std::vector<double>> speedups;  // of each case's winners
  for (const Json& result : report["results"]) {
    if (result["winner"] == true && result.contains("speedup_over_nccl"))
      speedups[result["case"].get<std::size_t>()].push_back(
          result["speedup_over_nccl"].get<double>());
    double& peak = peaks[result["case"].get<std::size_t>()];
    if (result["algbw_GBps"].is_number()) peak = std::max(peak, result["algbw_GBps"].get<double>());
  }
  std::vector<Row> rows{{"fabric", "collective", "bound GB/s", "best GB/s", "winners"}};
  if (!speedups.empty()) rows[0].insert(rows[0].end() - 1, "over NCCL");
  for (const Json& sweep_case : report["cases"]) {
    std::vector<std::string> winners;
    for (const Json& winner : sweep_case["winners"]) {
      winners.push_back(winner["algorithm"].get<std::string>() +
                        (winners.empty() ? "" : " from " + size_at(winner, "from_bytes")));
    }
    const Json bound = sweep_case.value("/bound/algbw_GBps"_json_pointer, Json());
    const double peak = peaks[rows.size() - 1];
    rows.push_back({sweep_case["label"], sweep_case["collective"],
                    bound.is_number() ? rounded(bound.get<double>()) : "-",
                    peak > 0 ? rounded(peak) : "-", listed(winners)});
    if (!speedups.empty())
      rows.back().insert(rows.back().end() - 1, speedup_range(speedups[rows.size() - 2]));
  }
  using enum Align;
  return speedups.empty() ? tabulate(rows, {left, left, right, right, left})
                          : tabulate(rows, {left, left, right, right, right, left});
}

std::string relay_lines(const Json& report) {
  std::string text;
  for (const Json& sweep_case : report["cases"]) {
    const auto relays = sweep_case.value("/bound/relays"_json_pointer, std::vector<std::string>());
    if (relays.empty()) continue;
    text += fmt::format("{}, {}: the group has no path but through {}, which must relay\n",
                        sweep_case["label"].get<std::string>(),
                        sweep_case["collective"].get<std::string>(), listed(relays, 8));
  }
  return text;
}

/// A line for each reason in the report's `list`, which is "skipped" or "failed".
std::string reason_lines(const Json& report, const std::string& list) {
  constexpr std::size_t max_lines = 10;
  std::map<std::string, std::size_t> counts;
  for (const Json& point : report[list]) ++counts[point["reason"].get<std::string>()];
  std::string text;
  std::size_t lines = 0;
  for (const auto& [reason, count] : counts) {
    if (++lines > max_lines) return text + "and more, which the report lists\n";
    text += fmt::format("{} {}: {}\n", list, counted(count, "point"), reason);
  }
  return text;
}

}  // namespace

std::string sweep_table(const Json& report) {
  return winners_table(report) + "\n" +
         wrapped(relay_lines(report) + reason_lines(report, "skipped") +
                 reason_lines(report, "failed"));
}

}  // namespace collsim::cli
