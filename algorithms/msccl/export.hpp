// Exports a schedule or an algorithm as MSCCL XML. See docs/runtimes.md.
#pragma once

#include <string>
#include <vector>

#include "algorithms/algorithm.hpp"
#include "algorithms/msccl/runtime.hpp"
#include "base/error.hpp"

namespace collsim::msccl {

struct ExportOptions {
  Runtime runtime = runtimes[0];
  int instances = 1;
  /// Empty for Simple or, where that would hang, the faster safe one of LL128 and LL.
  std::string protocol{};
  std::string name = "collsim";
  /// The sizes that the runtime is to use the file for, both ends included.
  Bytes min_size{0};
  /// 0 means the greatest size, up to `size_ceiling`, that needs at most 4 GiB of scratch.
  Bytes max_size{0};
  bool both_placements = false;  ///< marks an out-of-place schedule for in-place calls too
  int max_blocks = automatic;    ///< thread blocks a rank; automatic is the GPUs' number of SMs
  /// On a power of two of ranks, re-chunks the data so that the number of chunks is a power of two.
  bool power_of_two_chunks = true;
  Bytes size_ceiling{std::uint64_t{1} << 40};
};

struct Export {
  std::string xml;
  Document document;                 ///< read back from `xml`, and verified
  bool repacked = false;             ///< whether lanes or chunks were changed to fit the limits
  std::vector<std::string> notes{};  ///< what to know before using the file, one sentence each
  Settings settings{};               ///< the algorithm's options, as they were resolved
  Bytes max_size{};                  ///< ExportOptions::max_size, as it was resolved
  int max_blocks = 0;                ///< ExportOptions::max_blocks, as it was resolved
};

/// Thrown if no packing of the schedule is within the runtime's limits and keeps 90% of the
/// schedule's bandwidth.
class LimitPassed : public InputError {
 public:
  using InputError::InputError;
};

/// Exports a schedule as it is. `schedule` must have been verified for `problem`.
Export export_schedule(const Schedule& schedule, const Problem& problem,
                       const ExportOptions& options);

/// Builds the algorithm's schedule and exports it. If the number of channels or trees is automatic,
/// picks the number that fits best. A LimitPassed names the options with which the export fits.
Export export_algorithm(const AlgorithmChoice& choice, const Problem& problem,
                        const ExportOptions& options);

}  // namespace collsim::msccl
