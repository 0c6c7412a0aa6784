// Measured times, from whichever tool; see docs/measurements.md.
#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"

namespace collsim {

/// What a log tells of how its times were taken.
struct RunFacts {
  /// In our spelling, even if we do not model it. Where the log leaves a choice, likeliest first.
  std::vector<std::string> collectives{};
  bool first_is_likely = false;  ///< whether the first of several may be assumed
  int least_ranks = 1;
  int most_ranks = std::numeric_limits<int>::max();
  int hosts = 0;  ///< 0 if not known
  int root = 0;
  int gpus_per_thread = 1;
  std::string gpu{};
  std::string type{};
  std::string op{};
  std::string algorithm{};  ///< one of ours, as a spec; empty for the library's own choice
  int slices = 0;           ///< of such an algorithm; 0 if not known
  // NCCL_ALGO, NCCL_PROTO, NCCL_MIN_NCHANNELS and NCCL_MAX_NCHANNELS, where the log shows them.
  std::string nccl_algorithms{};
  std::string nccl_protocols{};
  int least_channels = 0;
  int most_channels = 0;
};

struct Sample {
  Bytes size;
  Seconds time{};
};

struct Series {
  RunFacts facts;
  std::vector<Sample> points{};
};

struct MeasurementLog {
  std::vector<Series> series{};
  std::vector<std::string> notes{};  ///< each row that was left out, and each assumption
};

/// nccl-tests or rccl-tests output as text, JSON or CSV, any other CSV of sizes and times, or a
/// report of `collsim run`. The format is told from the content.
MeasurementLog read_measurements(std::string_view text);
MeasurementLog load_measurements(const std::string& path);

}  // namespace collsim
