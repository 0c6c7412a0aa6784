// What earlier sweeps have left in a folder.
#pragma once

#include "sim/sweep/journal.hpp"
#include "sim/sweep/plan.hpp"

namespace collsim {

/// Records that `plan` now runs in the folder. The first of its processes to call this gets a
/// sentence on how it differs from the last sweep there. Empty for a new folder or a resumed sweep.
std::string record_in_history(const SweepPlan& plan, const std::filesystem::path& folder);

/// While this lock is held, no other process replaces the folder's reports.
class ReportLock {
 public:
  explicit ReportLock(std::filesystem::path folder);

  /// If report.json or report.csv differs from these texts, backs both up under the next free
  /// number, such as report.1.json. Returns the backups' names.
  std::vector<std::string> back_up_reports(std::string_view json, std::string_view csv) const;

 private:
  std::filesystem::path folder_;
  Journal history_;
};

}  // namespace collsim
