// What nccl-tests would measure, held against the bounds.
#pragma once

#include "algorithms/bound.hpp"
#include "sim/nccl/model.hpp"
#include "sim/profile.hpp"

namespace collsim {

struct NcclForecast {
  Bound bound;  ///< with switches that neither reduce nor multicast
  std::vector<Bytes> sizes;
  std::vector<Prediction> predictions{};  ///< one for each size
  std::optional<Bound> switch_bound{};  ///< where a method has switches reduce, and that raises it

  /// 0 where no time is taken.
  double algbw_gigabytes(std::size_t size) const;
  /// Only a method whose switches reduce can be.
  bool above_bound(std::size_t size) const;
};

/// No time is less than its method's bound allows.
NcclForecast forecast_nccl(const Problem& problem, const Layout& layout, const Profile& profile,
                           const std::vector<Bytes>& sizes);

}  // namespace collsim
