#include "cli/tables/whatif_table.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "base/text.hpp"
#include "cli/tables/table.hpp"
#include "cli/tables/wrapping.hpp"

namespace collsim::cli {
namespace {

/// An algbw, with its change from the unchanged fabric as a percentage.
std::string algbw_cell(const Speed& speed, const Speed& unchanged) {
  std::string change;
  if (speed.gigabytes && unchanged.gigabytes && &speed != &unchanged) {
    const double thousandths = std::round(1000 * (*speed.gigabytes / *unchanged.gigabytes - 1));
    change = fmt::format("{:+.1f}%", (thousandths / 10) + 0.0);  // adding 0 turns -0 into 0
  }
  return fmt::format("{}{} {:>7}", speed.timing.search_cut_short ? "~" : "",
                     speed.gigabytes ? rounded(*speed.gigabytes) : "-", change);
}

std::string connectivity_note(const Effect& effect) {
  if (!effect.relays.empty()) return fmt::format("needs relaying by {}", listed(effect.relays, 8));
  std::vector<std::string> ranks;
  for (const int rank : effect.cut_off[effect.shown]) ranks.push_back(std::to_string(rank));
  if (ranks.empty()) return "";
  return fmt::format("cuts off {} {}", ranks.size() == 1 ? "rank" : "ranks", listed(ranks, 8));
}

}  // namespace

std::string whatif_table(const WhatIfRequest& request, const WhatIf& answer) {
  const Effect& unchanged = answer.unchanged;
  std::vector<Row> rows{{"change", "cases", "bound"}};
  if (request.algorithm) rows[0].insert(rows[0].end(), {"present", "rebuilt", "new forest"});
  std::set<std::string> notes;
  std::string lost_paths;
  const auto add = [&](const Effect& effect, const std::string& change, const std::string& cases) {
    Row& row = rows.emplace_back(Row{change, cases, algbw_cell(effect.bound, unchanged.bound)});
    if (!effect.exact) {
      row.back().insert(0, "<");
      notes.insert("< an upper limit; it may be out of reach");
    }
    for (const auto part : {&Effect::present, &Effect::rebuilt, &Effect::forest}) {
      if (request.algorithm) row.push_back(algbw_cell(effect.*part, unchanged.*part));
      if (!(effect.*part).reason.empty()) notes.insert("- " + (effect.*part).reason);
      if ((effect.*part).timing.search_cut_short)
        notes.insert("~ more slices may help, but are slow to simulate");
    }
  };
  add(unchanged, "none", "");
  for (const Effect& effect : answer.effects) {
    add(effect, effect.changes.edits[effect.shown], std::to_string(effect.changes.edits.size()));
    if (const std::string note = connectivity_note(effect); !note.empty())
      lost_paths += fmt::format("{} {}\n", rows.back().front(), note);
  }
  std::string legend = lost_paths;
  for (const std::string& line : notes) legend += line + "\n";
  std::vector<Row> columns{{"cases:", "how many changes are equivalent to the one shown"}};
  if (request.algorithm) {
    legend += fmt::format("\nSimulated at {} with profile {}\n", to_string(request.size),
                          request.profile.name);
    if (answer.switches_reduce) {
      legend += fmt::format(
          "Switches reduce for {}, so it may beat these bounds, which are for switches that do "
          "not\n",
          request.algorithm->label);
    }
    columns.push_back(
        {"present:",
         fmt::format("the schedule of {}{} is kept, and only lost paths are routed again",
                     request.algorithm->label,
                     answer.protocol.empty() ? "" : " under " + answer.protocol)});
    columns.push_back({"rebuilt:", "the same algorithm is laid out afresh on the changed fabric"});
    columns.push_back({"new forest:", "trees or paths are synthesised for the changed fabric"});
  }
  return "\nAlgbw in GB/s and its change, the worst first\n" +
         tabulate(rows, {Align::left, Align::right}) + wrapped(legend) +
         tabulate(columns, {Align::left});
}

}  // namespace collsim::cli
