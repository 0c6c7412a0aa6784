#pragma once

#include <map>
#include <string_view>

#include "topologies/fabric.hpp"

namespace collsim {

/// Tells a fabric's odd links: those whose bandwidth no other link of their class has. A duplex
/// link counts once.
class BandwidthCensus {
 public:
  /// `fabric` must outlive it.
  explicit BandwidthCensus(const Fabric& fabric);

  /// The link's bandwidth or, if it is odd, the next lower one of its class.
  Bandwidth levelled(const Link& link) const;
  /// The link's bandwidth or, if it is odd among links that are not, the commonest of its class.
  Bandwidth usual(const Link& link) const;

 private:
  std::map<std::pair<std::string_view, Bandwidth>, int> counts_;
  std::map<std::string_view, std::pair<int, Bandwidth>> commonest_;
};

}  // namespace collsim
