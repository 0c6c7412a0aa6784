// Tables for NCCL's example tuner plugin. See docs/calibration.md.
#pragma once

#include <cstdint>
#include <span>

#include "sim/nccl/model.hpp"
#include "sim/profile.hpp"

namespace collsim {

struct TunerRow {
  Collective collective = Collective::allreduce;
  std::uint64_t least_bytes = 0;
  std::uint64_t most_bytes = 0;  ///< inclusive
  Method method{};
  double gain = 1;  ///< the most, within the range, of NCCL's own choice's time over this one's
};

/// The rows for the communicators of one shape.
struct TunerShape {
  static constexpr int any = -1;

  int nodes = any;
  int ranks = any;
  std::vector<TunerRow> rows{};
  /// The sizes at which NCCL would itself take PAT, and is left to. Their `method` means nothing.
  std::vector<TunerRow> pat_rows{};
  /// For a call that cannot use its row: the fastest without NVLS, and then without LL128 too.
  std::vector<TunerRow> fallback_rows{};
};

/// For each collective that the tuner knows, the fastest method at every size that there can be.
std::vector<TunerRow> tune(const Layout& layout, const NcclCosts& costs);

/// The shape of `first`, then the others that a job is likely to make on the fabric, then
/// wildcards: any ranks on each of those numbers of nodes, and last any at all.
std::vector<TunerShape> tune_shapes(const Fabric& fabric, const Layout& first,
                                    const Profile& profile);

std::string tuner_file(std::span<const TunerShape> shapes);

}  // namespace collsim
