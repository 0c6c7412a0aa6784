#include "sim/sweep/report.hpp"

#include "base/error.hpp"
#include "base/io/json_writer.hpp"
#include "sim/sweep/saved_points.hpp"
#include "sim/sweep/winners.hpp"

namespace collsim {
namespace {

Json identity_of(const SweepCase& one) {
  return {{"fabric", one.fabric_name},
          {"edits", one.edits},
          {"collective", to_string(one.collective)},
          {"ranks", one.problem ? Json(one.problem->ranks()) : Json()}};
}

/// A varied value is also a field of its own, unless that name is taken.
void add_values(Json& row, const Json& values) {
  row["vary"] = values;
  for (const auto& item : values.items()) {
    if (!row.contains(item.key())) row[item.key()] = item.value();
  }
}

void add_winners(Json& summary, const SweepCase& one, const std::vector<Bytes>& sizes,
                 const std::vector<Times>& times) {
  summary["winners"] = Json::array();
  summary["crossovers"] = Json::array();
  const auto name = [&](const Reign& reign) { return one.entries[reign.algorithm].choice.label; };
  const Reign* before = nullptr;
  for (const std::vector<Reign> reigns = find_reigns(sizes, times); const Reign& reign : reigns) {
    summary["winners"].push_back({{"algorithm", name(reign)},
                                  {"from_bytes", sizes[reign.first].count},
                                  {"to_bytes", sizes[reign.last].count}});
    if (before != nullptr && before->algorithm != reign.algorithm) {
      summary["crossovers"].push_back(
          {{"from", name(*before)},
           {"to", name(reign)},
           {"size_bytes", sizes[reign.first].count},
           {"estimate_bytes", reign.crossover ? Json(reign.crossover->count) : Json()}});
    }
    before = &reign;
  }
}

/// Adds it to `profiles` and returns its key there. One name may have other costs on another
/// fabric.
std::string note_profile(Json& profiles, const Profile& profile) {
  const Json costs = profile_to_json(profile);
  std::string key = profile.name;
  for (int number = 2; profiles.value(key, costs) != costs; ++number)
    key = fmt::format("{} ({})", profile.name, number);
  profiles[key] = costs;
  return key;
}

SavedPoints points_of(const SweepPlan& plan, const SweepCase& one, const SweepEntry& entry,
                      const std::filesystem::path& folder) {
  SavedPoints points;
  if (one.problem) points = points_in(Journal::peek(journal_path(folder, entry.key)));
  for (const Bytes size : plan.study.sizes) {
    if (!one.problem) points[size.count] = {{"failed", one.failure}};
    if (!points.contains(size.count))
      throw RunError("points have gone from \"{}\"; run the sweep again", folder.string());
  }
  return points;
}

void add_case(Json& report, const SweepPlan& plan, const SweepCase& one,
              const std::filesystem::path& folder) {
  const std::vector<Bytes>& sizes = plan.study.sizes;
  std::vector<SavedPoints> points;
  std::vector<Times> times;
  for (const SweepEntry& entry : one.entries) {
    points.push_back(points_of(plan, one, entry, folder));
    Times& own = times.emplace_back();
    for (const Bytes size : sizes)
      own.push_back(points.back()[size.count].value("/result/time_us"_json_pointer, no_time));
  }
  Json summary = identity_of(one);
  summary["label"] = one.label;
  summary["vary"] = one.values;
  summary["profile"] = one.problem ? Json(note_profile(report["profiles"], *one.profile)) : Json();
  summary["bound"] = nullptr;
  if (one.problem) {
    if (const auto bound = bound_in(Journal::peek(journal_path(folder, one.key))))
      summary["bound"] = bound->record;
  }
  add_winners(summary, one, sizes, times);

  for (std::size_t size = 0; size < sizes.size(); ++size) {
    for (std::size_t i = 0; i < one.entries.size(); ++i) {
      const Json& point = points[i][sizes[size].count];
      Json row = identity_of(one);
      row["algorithm"] = one.entries[i].choice.label;
      row["size_bytes"] = sizes[size].count;
      const char* list = point.contains("failed") ? "failed" : "skipped";
      if (point.contains("result")) {
        list = "results";
        row.update(point["result"]);
        row["winner"] = wins(times, times[i], size);
        row["bound_algbw_GBps"] = summary.value("/bound/algbw_GBps"_json_pointer, Json());
      } else {
        row["reason"] = point[list];
      }
      row["case"] = report["cases"].size();
      add_values(row, one.entries[i].values);
      report[list].push_back(std::move(row));
    }
  }
  report["cases"].push_back(std::move(summary));
}

}  // namespace

Json sweep_report(const SweepPlan& plan, const std::filesystem::path& folder) {
  Json report = report::heading("sweep", study_to_json(plan.study));
  for (const char* list : {"cases", "results", "skipped", "failed"}) report[list] = Json::array();
  report["profiles"] = Json::object();
  for (const SweepCase& one : plan.cases) add_case(report, plan, one, folder);
  return report;
}

namespace {

/// Spreadsheets run a cell that starts like a formula, even in quotes. An apostrophe stops that.
std::string text_cell(const std::string& text) {
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  const bool risky = start != 0 || std::string_view("=+-@").find(text[0]) != std::string_view::npos;
  std::string cell = risky && !text.empty() ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell.find_first_of(",;\"\t\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

std::string cell_of(const Json& value) {
  if (value.is_string()) return text_cell(value.get<std::string>());
  if (!value.is_array()) return value.is_null() ? "" : value.dump();
  std::string joined;
  for (const Json& item : value) joined += (joined.empty() ? "" : "; ") + item.get<std::string>();
  return text_cell(joined);
}

}  // namespace

std::string sweep_csv(const Json& report) {
  const std::vector<std::string> fields{"fabric",
                                        "edits",
                                        "collective",
                                        "ranks",
                                        "algorithm",
                                        "size_bytes",
                                        "time_us",
                                        "algbw_GBps",
                                        "busbw_GBps",
                                        "bound_algbw_GBps",
                                        "fraction_of_bound",
                                        "winner",
                                        "crossover_from",
                                        "crossover_bytes",
                                        "status",
                                        "reason"};
  const Json& vary = report["inputs"]["vary"];
  std::string text;
  for (const std::string& field : fields) text += field + ",";
  for (const auto& item : vary.items())
    text += (std::ranges::count(fields, item.key()) > 0 ? "vary_" : "") + item.key() + ",";
  text.back() = '\n';
  for (const std::string list : {"results", "skipped", "failed"}) {
    for (Json row : report[list]) {
      row["status"] = list == "results" ? "ok" : list;
      for (const Json& crossover : report["cases"][row["case"].get<std::size_t>()]["crossovers"]) {
        if (crossover["to"] != row["algorithm"] || crossover["size_bytes"] != row["size_bytes"])
          continue;
        row["crossover_from"] = crossover["from"];
        row["crossover_bytes"] = crossover["estimate_bytes"];
      }
      for (const std::string& field : fields) text += cell_of(row[field]) + ",";
      for (const auto& item : vary.items()) text += cell_of(row["vary"][item.key()]) + ",";
      text.back() = '\n';
    }
  }
  return text;
}

}  // namespace collsim
