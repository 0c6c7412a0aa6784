// What earlier sweeps have left in a folder.
#pragma once

#include "sim/sweep/journal.hpp"
#include "sim/sweep/plan.hpp"

namespace collsim {

/// Records that `plan` now runs in the folder. Returns how it differs from the last sweep there, as
/// a sentence, to the first of its processes that asks. Empty for a new folder or a resumed sweep.
std::string enter_in_history(const SweepPlan& plan, const std::filesystem::path& folder);

/// While it exists, no other process replaces the folder's reports.
class ReportLock {
 public:
  explicit ReportLock(std::filesystem::path folder);

  /// If report.json or report.csv differs from these texts, gives both a second name with the next
  /// free number, such as report.1.json. Returns those names.
  std::vector<std::string> keep_earlier(std::string_view json, std::string_view csv) const;

 private:
  std::filesystem::path folder_;
  Journal history_;
};

}  // namespace collsim
