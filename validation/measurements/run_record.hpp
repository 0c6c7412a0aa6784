// The reader of the report that `collsim run --json` writes. `validate`, `triage` and `calibrate`
// all use it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/io/json_reader.hpp"
#include "validation/runner/job.hpp"

namespace collsim::real {

/// The measured time of one algorithm at one size, and the time predicted for it.
struct Observation {
  std::string algorithm;
  Bytes size;
  Settings options;    ///< the algorithm's options, and `slices`
  Seconds measured{};  ///< the median of the samples
  Seconds fastest{};   ///< the shortest sample
  Seconds slowest{};   ///< the longest sample
  Seconds predicted{};

  double error() const { return (predicted / measured) - 1; }
};

/// The contents of a run's report. docs/running.md lists its fields.
struct RunRecord {
  struct Result {
    Observation observation;  ///< `predicted` is not set
    std::uint64_t block_elements = 0;
    std::uint64_t wrong_elements = 0;
    std::string spec{};  ///< empty for a library's own collective
    std::string fingerprint{};
    int batch = 1;
    std::size_t position = 0;  ///< the index in the report's "results"
  };
  /// A probe: two ranks send each other `size` bytes at the same time.
  struct Exchange {
    Rank first;
    Rank second;
    Bytes size;
    int messages = 1;
    Seconds time{};
  };

  Collective collective = Collective::allreduce;
  SharedMatrix matrix{};
  int world_size = 1;
  std::vector<int> group{};
  bool relay = false;  ///< see Group::outsiders_relay
  Rank root{0};
  std::string backend{};
  std::string device{};
  ElementType type = ElementType::float32;
  std::string op = "sum";
  int hosts = 1;
  std::vector<Result> results{};
  std::vector<Skip> skipped{};
  std::vector<Exchange> exchanges{};
  std::vector<HostProbe> host_probes{};  ///< empty unless the ranks talked over loopback
  std::optional<DeviceRates> rates{};    ///< present if the hosts were probed
  std::string failure{};                 ///< why the run ended early, or its first wrong result
};

/// Reads the whole report, results with wrong values included. Throws an InputError that names the
/// field at fault.
RunRecord parse_run_record(const Json& report);

}  // namespace collsim::real
