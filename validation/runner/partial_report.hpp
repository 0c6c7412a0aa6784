#pragma once

#include "base/io/json_reader.hpp"
#include "base/os/descriptor.hpp"
#include "validation/runner/job.hpp"

namespace collsim::real {

/// The report of a run so far. It is in a file in memory, so that another thread can read it, or
/// the process that forked the rank which wrote it.
class PartialReport {
 public:
  /// `job` must outlive it. With a `path` that no file has, the report is kept there too, since a
  /// launcher may kill every rank with no warning once one has died.
  PartialReport(std::string fabric_name, int world_size, const Job& job, std::string path);

  /// One rank calls it after each point.
  void add_last(const JobResult& result) const;
  /// With `cause` as its failure. Empty if no point was measured.
  std::optional<Json> read(const std::string& cause) const;

 private:
  std::string fabric_name_;
  int world_size_;
  const Job& job_;
  std::string path_;
  os::Descriptor file_;
};

}  // namespace collsim::real
