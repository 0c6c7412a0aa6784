// What a sweep keeps in its folder: a journal for each bound, and one for each entry's points.
#pragma once

#include <filesystem>
#include <map>

#include "sim/sweep/journal.hpp"

namespace collsim {

/// A record has `size_bytes`, and then a `result`, or the reason why it was `skipped` or `failed`.
using SavedPoints = std::map<std::uint64_t, Json>;

inline std::filesystem::path journal_path(const std::filesystem::path& folder,
                                          const std::string& key) {
  return folder / "points" / key;
}

/// By size. Failures among the first `old` records are left out, so that they are tried again.
inline SavedPoints points_in(const std::vector<Json>& records, std::size_t old = 0) {
  SavedPoints points;
  for (std::size_t i = 0; i < records.size(); ++i) {
    if (i < old && records[i].contains("failed")) continue;
    Json& point = points[records[i].at("size_bytes").get<std::uint64_t>()];
    if (!point.contains("result")) point = records[i];
  }
  return points;
}

}  // namespace collsim
