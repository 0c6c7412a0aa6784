// Reads the measured times of collectives from any supported log. See docs/triage.md.
#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "algorithms/collective.hpp"
#include "base/units.hpp"
#include "validation/measurements/run_evidence.hpp"

namespace collsim {

/// What a log says about the run in which its times were measured.
struct RunMetadata {
  /// The collectives that fit the log, the likeliest first. They are spelt as collsim spells them,
  /// and may include ones that collsim does not model.
  std::vector<std::string> collectives{};
  bool assume_first_collective = false;  ///< true if the first of several is safe to assume
  int min_ranks = 1;
  int max_ranks = std::numeric_limits<int>::max();
  int hosts = 0;  ///< 0 if not known
  int root = 0;
  int gpus_per_thread = 1;
  std::string type{};
  std::string op{};
  std::string algorithm{};  ///< the spec of a collsim algorithm; empty if the library chose
  SharedMatrix matrix{};    ///< of an alltoallv, if the log has it
  int slices = 0;           ///< of a collsim algorithm; 0 if not known
  // NCCL_ALGO, NCCL_PROTO, NCCL_MIN_NCHANNELS and NCCL_MAX_NCHANNELS, where the log shows them.
  std::string nccl_algorithms{};
  std::string nccl_protocols{};
  int min_channels = 0;
  int max_channels = 0;
  /// ib, roce, efa, slingshot or tcp, where NCCL's messages tell. They do so on one host too.
  std::optional<std::string> transport{};
  /// The series of one run share this.
  std::shared_ptr<const RunEvidence> evidence = std::make_shared<RunEvidence>();
};

/// One row of a log.
struct Sample {
  Bytes size;
  Seconds time{};
};

/// The rows that share a run, an element type, an operator and a root.
struct Series {
  RunMetadata metadata;
  std::vector<Sample> points{};
};

struct MeasurementLog {
  std::vector<Series> series{};
  std::vector<std::string> notes{};         ///< each row that was left out, and each assumption
  std::vector<RunMetadata> untimed_runs{};  ///< those that gave no time, as when they crashed
};

/// Reads nccl-tests or rccl-tests output as text, JSON or CSV, any other CSV of sizes and times, or
/// a report of `collsim run`. The format is detected from the content.
MeasurementLog read_measurements(std::string_view text);
/// The same, but a log with only untimed runs is no error.
MeasurementLog read_runs(std::string_view text);
/// Calls read_measurements on a file.
MeasurementLog load_measurements(const std::string& path);

}  // namespace collsim
