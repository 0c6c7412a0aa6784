// Keeps the results of a run as they are measured, so that a failure does not lose them.
#pragma once

#include "base/io/json_reader.hpp"
#include "base/os/descriptor.hpp"
#include "validation/runner/job.hpp"

namespace collsim::real {

/// The report of a run so far. It is kept in a memory file, where another thread can read it, and
/// so can the parent of the rank that wrote it.
class PartialReport {
 public:
  /// `job` must outlive this object. If `path` names a new file, the report is kept there too,
  /// since a launcher may kill every rank with no warning once one has died.
  PartialReport(std::string fabric_name, int world_size, const Job& job, std::string path);

  /// Appends the last point of `result`. One rank calls this after each point.
  void add_last(const JobResult& result) const;
  /// Returns the report with `cause` as its failure, or nothing if no point was measured.
  std::optional<Json> read(const std::string& cause) const;

 private:
  std::string fabric_name_;
  int world_size_;
  const Job& job_;
  std::string path_;
  os::Descriptor file_;
};

}  // namespace collsim::real
