// What a sweep keeps in its folder: a journal for each bound, and one for each entry's points.
#pragma once

#include <filesystem>
#include <map>

#include "algorithms/rate.hpp"
#include "sim/sweep/journal.hpp"

namespace collsim {

/// Records by size in bytes. A record has `size_bytes`, and then a `result`, or the reason why it
/// was `skipped` or `failed`.
using SavedPoints = std::map<std::uint64_t, Json>;

inline std::filesystem::path journal_path(const std::filesystem::path& folder,
                                          const std::string& key) {
  return folder / "points" / key;
}

// A record of an unexpected shape counts as damaged, and its work is done again.

/// The points in a journal. Failures among the first `old` records are left out, so that they are
/// retried.
SavedPoints read_saved_points(const std::vector<Json>& records, std::size_t old = 0);

struct SavedBound {
  Json record;
  std::optional<Rate> rate;  ///< empty if nothing is sent
};
std::optional<SavedBound> read_saved_bound(const std::vector<Json>& records);

}  // namespace collsim
