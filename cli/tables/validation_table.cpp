#include "cli/tables/validation_table.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"
#include "cli/tables/skipped_lines.hpp"
#include "cli/tables/table.hpp"

namespace collsim::cli {

using namespace real;

namespace {

std::string describe_ranking(const Ranking& ranking) {
  if (ranking.swapped.empty()) return fmt::format("agrees; {} was fastest", ranking.measured_best);
  std::vector<std::string> pairs;
  pairs.reserve(ranking.swapped.size());
  for (const auto& [first, second] : ranking.swapped)
    pairs.push_back(fmt::format("{} beat {}", second, first));
  return fmt::format("differs; against the prediction, {}", listed(pairs, 3));
}

}  // namespace

std::string validation_table(const std::string& fabric_name, const Problem& problem,
                             const Validation& validation) {
  std::vector<Row> rows{
      {"size", "algorithm", "slices", "measured us", "spread", "predicted us", "error"}};
  for (const Observation& observation : validation.observations) {
    rows.push_back({to_string(observation.size), observation.algorithm,
                    std::to_string(observation.options.at("slices")),
                    rounded(microseconds(observation.measured)),
                    fmt::format("{:.1f}%", 100 * (observation.slowest - observation.fastest) /
                                               observation.measured),
                    rounded(microseconds(observation.predicted)),
                    fmt::format("{:+.1f}%", 100 * observation.error())});
  }
  const Observation& worst = validation.worst();
  std::vector<Row> summary{
      {"error:",
       fmt::format("median {:.1f}%, worst {:.1f}% ({} at {})", 100 * validation.median_error(),
                   100 * std::abs(worst.error()), worst.algorithm, to_string(worst.size))}};
  for (const Ranking& ranking : rankings(validation))
    summary.push_back({"ranking:", fmt::format("at {} it {}", to_string(ranking.size),
                                               describe_ranking(ranking))});
  for (const std::string& note : validation.notes) summary.push_back({"note:", note});
  if (!validation.failure.empty()) summary.push_back({"failed:", validation.failure});
  const std::string model = validation.shared_host.empty()
                                ? "profile: " + validation.profile.name
                                : "model: one shared host, fitted to probes";
  return fmt::format("{} on {}{}, {}; {}\n\n{}\n{}", to_string(problem.collective()),
                     validation.emulation ? "emulated " : "", fabric_name,
                     counted(problem.ranks(), "rank"), model,
                     tabulate(rows, {Align::right, Align::left, Align::right}),
                     tabulate(summary, {Align::left}) + skipped_lines(validation.skipped));
}

}  // namespace collsim::cli
