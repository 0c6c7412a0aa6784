// A schedule as MSCCL XML. See docs/msccl.md.
#pragma once

#include <string>
#include <vector>

#include "algorithms/algorithm.hpp"
#include "algorithms/msccl/runtime.hpp"
#include "topologies/error.hpp"

namespace collsim::msccl {

struct ExportOptions {
  Runtime runtime = runtimes[0];
  int instances = 1;
  std::string protocol = "Simple";
  std::string name = "collsim";
  /// The sizes that the runtime is to use it for, both ends included.
  Bytes min_size{0};
  Bytes max_size{std::uint64_t{1} << 40};
  bool both_placements = false;  ///< marks an out-of-place schedule for in-place calls too
  int max_blocks = 1024;         ///< on a rank, where the runtime allows more
};

struct Export {
  std::string xml;
  Document document;                 ///< read back from `xml`, and verified
  bool repacked = false;             ///< whether lanes were merged or spread to fit the limits
  std::vector<std::string> notes{};  ///< what to know before running it, a sentence each
  Settings settings{};               ///< the algorithm's options, as they were resolved
};

/// No packing of the schedule is within the runtime's limits.
class LimitPassed : public InputError {
 public:
  using InputError::InputError;
};

/// `schedule` must have been verified for `problem`.
Export export_schedule(const Schedule& schedule, const Problem& problem,
                       const ExportOptions& options);

/// Builds the schedule too. Its LimitPassed names options that were tried, and fit.
Export export_algorithm(const AlgorithmChoice& choice, const Problem& problem,
                        const ExportOptions& options);

}  // namespace collsim::msccl
