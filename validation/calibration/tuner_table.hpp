// Tables for NCCL's example tuner plugin. See docs/nccl.md.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "sim/nccl/model.hpp"
#include "sim/profile.hpp"

namespace collsim {

/// The method for one collective over a range of sizes.
struct TunerRow {
  Collective collective = Collective::allreduce;
  std::uint64_t min_bytes = 0;
  std::uint64_t max_bytes = 0;  ///< inclusive
  NcclMethod method{};
  double gain = 1;  ///< the largest speedup over NCCL's own choice within the range
};

/// The rows for the communicators of one shape.
struct TunerShape {
  static constexpr int any = -1;

  int nodes = any;
  int ranks = any;
  std::vector<TunerRow> rows{};
  /// The sizes at which NCCL would itself choose PAT, which the table keeps. `method` is unused.
  std::vector<TunerRow> pat_rows{};
  /// For a call that cannot use its row: the fastest methods without switches that reduce, then
  /// without LL128 too.
  std::vector<TunerRow> fallback_rows{};
};

/// Returns the rows for the shape of `first`, then for the other shapes that a job is likely to
/// create on the fabric, and then the wildcard rows: any ranks on a given node count, and last any
/// shape at all. Each shape's rows cover every size of every collective that the tuner knows.
std::vector<TunerShape> tune_shapes(const Fabric& fabric, const std::shared_ptr<NcclModel>& first,
                                    const Profile& profile);

/// Returns the text of the plugin's configuration file.
std::string tuner_file(std::span<const TunerShape> shapes);

}  // namespace collsim
