#include "cli/tables/step_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "cli/tables/table.hpp"
#include "cli/tables/wrapping.hpp"

namespace collsim::cli {
namespace {

std::string milliseconds_of(const Json& microseconds) {
  return microseconds == 0 ? "0" : rounded(microseconds.get<double>() / 1e3);
}

std::string share_of(const Json& part, const Json& whole) {
  return whole > 0 ? fmt::format("{:.1f}%", 100 * part.get<double>() / whole.get<double>()) : "-";
}

std::string change_of(const Json& after, const Json& before) {
  if (before <= 0) return "-";
  const double thousandths = std::round(1000 * ((after.get<double>() / before.get<double>()) - 1));
  return fmt::format("{:+.1f}%", (thousandths / 10) + 0.0);  // adding 0 turns -0 into 0
}

std::string step_title(const Json& report, const Json& step) {
  const Json& inputs = report["inputs"];
  std::string fabric = inputs["fabric"];
  for (const Json& edit : inputs["edits"]) fabric += " + " + edit.get<std::string>();
  return wrapped(
      fmt::format("{} on {}, {}{}", inputs["workload"].get<std::string>(), fabric,
                  counted(step["ranks"], "rank"),
                  step.contains("layout") ? ": " + step["layout"].get<std::string>() : ""));
}

std::string step_summary(const Json& report) {
  constexpr double gibibyte = 1 << 30;
  std::string text = fmt::format("step:     {} ms", milliseconds_of(report["step_us"]));
  if (report.value("mfu", Json()).is_number()) {
    text += fmt::format(", {:.0f} tokens a second, MFU {}",
                        report["tokens_per_second"].get<double>(), share_of(report["mfu"], 1));
  }
  if (report.contains("measured_step_us")) {
    text += fmt::format(", {} beside the {} ms that were measured",
                        change_of(report["step_us"], report["measured_step_us"]),
                        milliseconds_of(report["measured_step_us"]));
  }
  if (report.contains("memory_bytes")) {
    text += fmt::format("\nmemory:   about {:.0f} of {:.0f} GiB on the fullest GPU{}",
                        report["memory_bytes"].get<double>() / gibibyte,
                        report["gpu_memory_bytes"].get<double>() / gibibyte,
                        report["fits_in_memory"] == true ? "" : ", so it would not fit");
  }
  return wrapped(text, 10);
}

std::string step_parts(const Json& report) {
  std::vector<Row> rows{{"", "ms", "of step"}};
  const auto add = [&](const std::string& name, const Json& time) {
    rows.push_back({name, milliseconds_of(time), share_of(time, report["step_us"])});
  };
  add("compute", report["compute_us"]);
  add("exposed communication", report["exposed_us"]);
  for (const Json& kind : report["exposed_by_group"])
    add("  " + kind["group"].get<std::string>(), kind["exposed_us"]);
  add("bubble (waiting for other ranks or the host)", report["bubble_us"]);
  add("the step, if every call took its floor", report["floor_step_us"]);
  add("the step, with a free network", report["free_network_step_us"]);
  return "\n" + tabulate(rows, {Align::left, Align::right});
}

std::string step_traffic(const Json& report) {
  const Json& traffic = report["traffic"];
  if (traffic.empty()) return "";
  const bool measured =
      std::ranges::any_of(traffic, [](const Json& row) { return row.contains("measured_us"); });
  std::vector<Row> rows{
      {"group", "collective", "ranks", "calls", "MB", "ms", "alone ms", "floor ms"}};
  if (measured) rows.back().emplace_back("measured ms");
  rows.back().emplace_back("algorithm");
  for (const Json& row : traffic) {
    rows.push_back({row["group"], row["collective"], json_text(row["ranks"]),
                    json_text(row["calls"]), rounded(row["bytes"].get<double>() / 1e6),
                    milliseconds_of(row["time_us"]), milliseconds_of(row["alone_us"]),
                    milliseconds_of(row["floor_us"])});
    if (measured)
      rows.back().push_back(row.contains("measured_us") ? milliseconds_of(row["measured_us"])
                                                        : "-");
    rows.back().push_back(listed(row["algorithms"], 2));
  }
  std::vector<Align> aligns(rows.front().size(), Align::right);
  aligns[0] = aligns[1] = aligns.back() = Align::left;
  return fmt::format(
      "\nThe calls of rank 0{}:\n{}Alone, a call shares no link with other calls. No algorithm can "
      "beat its floor.\n",
      report["steps"] > 1 ? fmt::format(", in all {} steps", json_text(report["steps"])) : "",
      tabulate(rows, aligns));
}

std::string step_links(const Json& report) {
  if (report["links"].empty()) return "";
  std::vector<Row> rows{{"link", "class", "GB/s", "links like it", "exposed ms"}};
  for (const Json& link : report["links"]) {
    rows.push_back({link["from"].get<std::string>() + " -> " + link["to"].get<std::string>(),
                    link["class"], rounded(link["bandwidth_GBps"]), json_text(link["count"]),
                    milliseconds_of(link["exposed_us"])});
  }
  return "\nThe busiest links of the calls that hold the step up:\n" +
         tabulate(rows, {Align::left, Align::left, Align::right});
}

}  // namespace

std::string step_table(const Json& report) {
  return step_title(report, report) + step_summary(report) + step_parts(report) +
         step_traffic(report) + step_links(report);
}

std::string step_sweep_table(const Json& report) {
  std::vector<Row> rows{
      {"case", "step ms", "compute", "exposed", "bubble", "at floor", "tokens/s", "MFU", ""}};
  for (const Json& row : report["results"]) {
    const bool trains = row.value("mfu", Json()).is_number();
    rows.push_back({row["label"], milliseconds_of(row["step_us"]),
                    milliseconds_of(row["compute_us"]), milliseconds_of(row["exposed_us"]),
                    milliseconds_of(row["bubble_us"]), milliseconds_of(row["floor_step_us"]),
                    trains ? fmt::format("{:.0f}", row["tokens_per_second"].get<double>()) : "-",
                    trains ? share_of(row["mfu"], 1) : "-",
                    row.value("fits_in_memory", true) ? "" : "out of memory"});
  }
  std::string text =
      "Times are in ms. Exposed is communication that compute does not hide, and the bubble is "
      "other waiting. At floor is the step if each call took the least time that any algorithm "
      "can.\n";
  for (const char* list : {"skipped", "failed"}) {
    for (const Json& row : report[list])
      text += fmt::format("{} {}: {}\n", list, row["label"].get<std::string>(),
                          row["reason"].get<std::string>());
  }
  return tabulate(rows, {Align::left, Align::right}) + wrapped(text, 0);
}

std::string step_whatif_table(const Json& report) {
  const Json& unchanged = report["unchanged"];
  std::vector<Row> rows{{"change", "cases", "step ms", "", "exposed ms"},
                        {"none", "", milliseconds_of(unchanged["step_us"]), "",
                         milliseconds_of(unchanged["exposed_us"])}};
  std::string reasons;
  for (const Json& row : report["results"]) {
    if (row["step_us"].is_null()) {
      rows.push_back({row["change"], json_text(row["count"]), "stops", "", ""});
      reasons += fmt::format("{}: {}\n", row["change"].get<std::string>(),
                             row["reason"].get<std::string>());
    } else {
      rows.push_back({row["change"], json_text(row["count"]), milliseconds_of(row["step_us"]),
                      change_of(row["step_us"], unchanged["step_us"]),
                      milliseconds_of(row["exposed_us"])});
    }
  }
  return step_title(report, unchanged) + "\n" + tabulate(rows, {Align::left, Align::right}) +
         wrapped(reasons);
}

}  // namespace collsim::cli
