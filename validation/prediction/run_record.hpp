// A report of `collsim run`, read back.
#pragma once

#include "base/io/json_reader.hpp"
#include "validation/prediction/validation.hpp"

namespace collsim::real {

struct RunRecord {
  struct Result {
    Observation observation;  ///< with no prediction yet
    std::uint64_t block_elements = 0;
    std::string spec{};  ///< empty for a library's own collective
    std::string fingerprint{};
    int batch = 1;
    std::size_t position = 0;  ///< among the report's results
  };
  struct Exchange {
    Rank first;
    Rank second;
    Bytes size;
    int messages = 1;
    Seconds time{};
  };

  Collective collective = Collective::allreduce;
  int world_size = 1;
  std::vector<int> group{};
  bool relay = false;  ///< see Group::outsiders_relay
  Rank root{0};
  std::string backend{};
  std::string device{};
  ElementType type = ElementType::float32;
  int hosts = 1;
  std::vector<Result> results{};
  std::vector<Skip> skipped{};
  std::vector<Exchange> exchanges{};
  std::optional<DeviceRates> rates{};  ///< present if the hosts were probed
  std::string failure{};               ///< why the run ended early, or its first wrong result
};

/// Results with wrong values count as skipped. An InputError that names the field at fault, or a
/// RunError if the run failed and left no right result.
RunRecord read_run_record(const Json& report);

}  // namespace collsim::real
