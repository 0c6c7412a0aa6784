// The times that nccl-tests would measure on a fabric, for `predict`, limited by the fabric's
// bound.
#pragma once

#include "algorithms/bound.hpp"
#include "sim/nccl/model.hpp"
#include "sim/profile.hpp"

namespace collsim {

struct NcclForecast {
  Bound bound;  ///< with switches that neither reduce nor multicast
  std::vector<Bytes> sizes;
  std::vector<Prediction> predictions{};  ///< one for each size
  std::optional<Bound> switch_bound{};    ///< set if a method uses NVLS, which raises the bound

  /// Returns GB/s for sizes[index], or 0 if the predicted time is 0.
  double algbw_gigabytes(std::size_t index) const;
  /// True if sizes[index] beats `bound`, which only a method that uses NVLS can do.
  bool above_bound(std::size_t index) const;
};

/// Predicts NCCL's time at each size. A time below the bound for its method is raised to that
/// bound.
NcclForecast forecast_nccl(const Problem& problem, const NcclLayout& layout, const Profile& profile,
                           const std::vector<Bytes>& sizes);

}  // namespace collsim
