#include "cli/tables/comparison_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "algorithms/builtin/nccl.hpp"
#include "base/text.hpp"
#include "cli/tables/comparison_answer.hpp"
#include "cli/tables/table.hpp"
#include "cli/tables/time_range.hpp"
#include "cli/tables/wrapping.hpp"

namespace collsim::cli {
namespace {

/// NCCL beside the best other algorithm. Empty if NCCL did not run.
std::string nccl_table(const std::vector<SizeResults>& sizes, const Profile& profile) {
  const Result* baseline = sizes.front().nccl;
  if (baseline == nullptr) return "";
  std::vector<Row> rows{{"size", "NCCL's method", "NCCL us", "NCCL's range us"}};
  if (sizes.front().best_other != nullptr)
    rows[0].insert(rows[0].end(), {"best other", "its us", "over NCCL"});
  for (const SizeResults& size : sizes) {
    const NcclDetails details = size.nccl->nccl.value_or(NcclDetails{});
    Row& row = rows.emplace_back(Row{to_string(size.size()), details.method,
                                     rounded(microseconds(size.nccl->time)),
                                     time_range(details.low, details.high)});
    if (size.best_other == nullptr) continue;
    const Seconds time = size.best_other->time;
    row.insert(row.end(),
               {size.best_other->algorithm, rounded(microseconds(time)),
                time > Seconds{} ? fmt::format("{:.2f}x", size.nccl->time / time) : "-"});
  }
  using enum Align;
  return fmt::format(
      "\n{}{}{}",
      baseline->algorithm == nccl_name ? "" : wrapped("NCCL is here " + baseline->algorithm),
      tabulate(rows, {right, left, right, right, left, right}),
      profile.name == "ideal"
          ? "The range leaves out software costs, which real runs of NCCL pay.\n"
          : "Four of five measurements of NCCL should lie in its range.\n");
}

const Result& first_winner(const SizeResults& size) {
  return *std::ranges::find_if(size.all, &Result::winner);
}

bool has_own_bound(const SizeResults& size) {
  return first_winner(size).fraction_of_bound && first_winner(size).own_bound_gigabytes;
}

Row winner_row(const SizeResults& size, bool with_protocol) {
  std::vector<std::string> names;
  std::vector<std::string> protocols;
  for (const Result& result : size.all) {
    if (!result.winner) continue;
    names.push_back(result.algorithm);
    if (!result.protocol.empty()) protocols.push_back(result.protocol);
  }
  if (!protocols.empty() &&
      std::ranges::count(protocols, protocols.front()) == std::ssize(protocols))
    protocols.resize(1);
  const Result& best = first_winner(size);
  const auto shown = [](std::optional<double> value) { return value ? rounded(*value) : "-"; };
  Row row{to_string(best.size),
          rounded(microseconds(best.time)),
          shown(best.algbw_gigabytes),
          shown(best.busbw_gigabytes),
          best.fraction_of_bound ? fmt::format("{:.1f}%", 100 * *best.fraction_of_bound) : "-",
          best.time > Seconds{} ? fmt::format("{:.1f}%", 100 * (best.floor / best.time)) : "-"};
  if (has_own_bound(size)) row[4].insert(0, "^");
  if (with_protocol) row.push_back(listed(protocols, 3));
  row.push_back(listed(names, 3));
  return row;
}

std::string fastest_table(const std::vector<SizeResults>& sizes, const Profile& profile) {
  const bool with_protocol = !profile.protocols.empty();
  std::vector<Row> rows{
      {"size", "time us", "algbw GB/s", "busbw GB/s", "of bound", "of floor", "winner"}};
  if (with_protocol) rows[0].insert(rows[0].end() - 1, "protocol");
  for (const SizeResults& size : sizes) rows.push_back(winner_row(size, with_protocol));
  using enum Align;
  std::string text = "\nThe fastest at each size\n" +
                     tabulate(rows, {right, right, right, right, right, right, left}) +
                     "The floor is the least time that any algorithm needs, latency included; 100% "
                     "would meet it.\n";
  if (std::ranges::any_of(sizes, has_own_bound))
    text += "^ of the higher bound that holds when switches reduce, as NCCL has them do\n";
  return text;
}

bool is_closed_form(const Result& result) {
  return result.nccl && result.nccl->closed_form;
}

bool is_steady_state(const Result& result) {
  return result.timing.steady_state;
}

/// Every algorithm's time at every size, with a legend for the marks that it has.
std::string times_table(const Comparison& comparison, const std::vector<SizeResults>& sizes) {
  const bool has_rivals = comparison.algorithms.size() > 1;
  std::vector<Row> rows{{"algorithm"}};
  for (const std::string& name : comparison.algorithms) rows.push_back({name});
  for (const SizeResults& size : sizes) {
    rows[0].push_back(to_string(size.size()) + " ");
    for (std::size_t row = 1; const Result& result : size.all) {
      rows[row++].push_back(
          fmt::format("{}{}{}{}", result.search_cut_short ? "~" : "",
                      is_closed_form(result) || is_steady_state(result) ? "=" : "",
                      rounded(microseconds(result.time)), result.winner && has_rivals ? "*" : " "));
    }
  }
  std::string legend;
  if (std::ranges::any_of(comparison.results, &Result::search_cut_short))
    legend += "~ more slices may help, but are slow to simulate; try --algorithm NAME:slices=S\n";
  if (std::ranges::any_of(comparison.results, is_closed_form))
    legend += "= for NCCL, by a formula, as its schedule is slow to simulate; see --no-shortcuts\n";
  if (std::ranges::any_of(comparison.results, is_steady_state))
    legend += "= for a ring, from the pace of its steady state; --no-shortcuts takes every step\n";
  if (!has_rivals && legend.empty()) return "";  // it would repeat the table of the fastest
  return fmt::format("\nTime in us{}\n{}{}", has_rivals ? "; * marks the winner" : "",
                     tabulate_in_blocks(rows), legend);
}

}  // namespace

std::string profile_line(const Profile& profile) {
  const std::string source =
      profile.name == "ideal" ? "links only, no software costs" : profile.source;
  return wrapped(fmt::format("Simulated with profile {}{}", profile.name,
                             source.empty() ? "" : fmt::format(" ({})", source)));
}

std::string comparison_table(const Comparison& comparison, const Profile& profile) {
  const std::vector<SizeResults> sizes = results_by_size(comparison);
  return "\n" + profile_line(profile) + nccl_table(sizes, profile) + fastest_table(sizes, profile) +
         times_table(comparison, sizes);
}

}  // namespace collsim::cli
