#include "sim/sweep/history.hpp"

#include <algorithm>
#include <fstream>
#include <set>

#include "base/hashing.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "sim/sweep/saved_points.hpp"

namespace collsim {
namespace {

namespace fs = std::filesystem;

fs::path history_path(const fs::path& folder) {
  fs::path path = journal_path(folder, "history");
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error) throw InputError("cannot write in \"{}\": {}", folder.string(), error.message());
  return path;
}

/// Hashes of all that a sweep's report depends on.
Json record_of(const SweepPlan& plan) {
  Json study = study_to_json(plan.study);
  for (Json& value : study)
    value = mix(0, value.dump(-1, ' ', false, Json::error_handler_t::replace));
  std::uint64_t points = 0;
  for (const SweepCase& one : plan.cases) {
    for (const SweepEntry& entry : one.entries) points = mix(points, entry.key);
  }
  return {{"version", version()}, {"program", plan.program}, {"study", study}, {"points", points}};
}

std::vector<std::string> keys_that_differ(const Json& one, const Json& other) {
  std::set<std::string> keys;
  for (const Json& change : Json::diff(one, other))
    keys.insert(change.value("path", "/").substr(1));
  return {keys.begin(), keys.end()};
}

std::string another_build(const std::string& which) {
  return fmt::format(
      "the last sweep in this folder was by another build of collsim{}; its times may differ, so "
      "this build works out its own",
      which);
}

std::string difference(const Json& last, const Json& now) {
  const auto member = [&](const char* key) { return last.contains(key) ? last[key] : Json(); };
  if (member("program") != now["program"])
    return another_build(fmt::format(", of version {}", member("version").dump()));
  if (member("study").is_object() && last["study"] != now["study"]) {
    return fmt::format(
        "the last sweep in this folder was of another study, which differs in its {}; the points "
        "that they share are used again",
        listed(keys_that_differ(last["study"], now["study"])));
  }
  return "a fabric, profile or algorithm file has changed since the last sweep in this folder; the "
         "points that depend on it are worked out again";
}

/// For a folder that has no history.
std::string what_is_there(const fs::path& folder) {
  if (std::distance(fs::directory_iterator(journal_path(folder, "")), {}) > 1)
    return another_build("");
  return fs::exists(folder / "report.json")
             ? "this folder has a report but no saved points, so all are worked out"
             : "";
}

/// Reports may be larger than the limit for input.
std::string bytes_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// A link needs no room on the disk, but not every file system has them.
void keep_as(const fs::path& file, const fs::path& name) {
  std::error_code error;
  fs::create_hard_link(fs::canonical(file), name, error);
  if (error) fs::copy_file(file, name, error);
  if (error) {
    throw RunError("cannot keep the earlier \"{}\" as \"{}\": {}; move it, and run the sweep again",
                   file.string(), name.string(), error.message());
  }
}

}  // namespace

std::string enter_in_history(const SweepPlan& plan, const fs::path& folder) {
  const Journal history(history_path(folder), true);
  const std::vector<Json> records = history.records();
  const Json now = record_of(plan);
  if (!records.empty() && records.back() == now) return "";
  history.append(now);
  return records.empty() ? what_is_there(folder) : difference(records.back(), now);
}

ReportLock::ReportLock(fs::path folder)
    : folder_(std::move(folder)), history_(history_path(folder_), true) {}

std::vector<std::string> ReportLock::keep_earlier(std::string_view json,
                                                  std::string_view csv) const {
  const auto path = [&](int number, const char* ending) {
    return folder_ / (number == 0 ? fmt::format("report.{}", ending)
                                  : fmt::format("report.{}.{}", number, ending));
  };
  const auto would_lose = [&](const char* ending, std::string_view text) {
    return fs::is_regular_file(path(0, ending)) && bytes_of(path(0, ending)) != text;
  };
  if (!would_lose("json", json) && !would_lose("csv", csv)) return {};
  int number = 1;
  while (fs::exists(path(number, "json")) || fs::exists(path(number, "csv"))) ++number;
  std::vector<std::string> kept;
  for (const char* ending : {"json", "csv"}) {
    if (!fs::is_regular_file(path(0, ending))) continue;
    keep_as(path(0, ending), path(number, ending));
    kept.push_back(path(number, ending).string());
  }
  return kept;
}

}  // namespace collsim
