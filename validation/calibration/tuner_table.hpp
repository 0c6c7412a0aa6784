// Tables for NCCL's example tuner plugin. See docs/calibration.md.
#pragma once

#include <cstdint>
#include <span>

#include "sim/nccl/model.hpp"

namespace collsim {

struct TunerRow {
  Collective collective = Collective::allreduce;
  std::uint64_t least_bytes = 0;
  std::uint64_t most_bytes = 0;  ///< inclusive
  Method method{};
  double gain = 1;  ///< the most, within the range, of NCCL's own choice's time over this one's
};

/// For each collective that the tuner knows, the fastest method at every size that there can be.
std::vector<TunerRow> tune(const Layout& layout, const NcclCosts& costs);

std::string tuner_file(const Layout& layout, std::span<const TunerRow> rows);

}  // namespace collsim
