// Adaptive routing: switches spread each flow over all its minimum-hop paths. See docs/fabrics.md.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "topologies/routing/stripe.hpp"
#include "topologies/routing/switch_pools.hpp"

namespace collsim {

/// Works on runs: the stretches of a path that lie in the network, as SwitchPools defines it. A run
/// keeps its first and last switch, since hosts choose their own ports. One that does not join two
/// edge switches, as on the way to a spine that reduces, keeps to the pools of its own links.
class AdaptiveRouter {
 public:
  /// `fabric` must outlive this object.
  explicit AdaptiveRouter(const Fabric& fabric);

  const SwitchPools& pools() const { return pools_; }
  bool in_network(LinkId link) const { return pools_.pool_of(link) != SwitchPools::none; }

  /// Returns the share of a flow on `run` that crosses each pool, named by its lead link. Empty if
  /// the run is not spread.
  const std::vector<LinkShare>& shares(std::span<const LinkId> run) const;
  /// Returns those shares as paths, of which there are no more than pools.
  const std::vector<Stripe>& stripes(std::span<const LinkId> run) const;

  /// Returns `path` with each run on the minimum-hop path of the highest latency, as a message ends
  /// with its last packet. An invalid id is a failed link, and stays unless switches can go round.
  Path route(const Path& path) const;

 private:
  /// How flows from one edge switch reach another.
  struct Spread {
    std::vector<LinkShare> shares{};  ///< in the order of their hops
    std::vector<int> slowest{};       ///< the pools of links on the path of the highest latency
    std::vector<Stripe> stripes{};    ///< empty until they are asked for
  };

  Spread& spread(NodeId entry, NodeId exit) const;
  Spread& spread(std::span<const LinkId> run) const;
  std::vector<int> minimum_hop_pools(int entry, int exit) const;
  Path slowest_path(NodeId entry, NodeId exit) const;

  const Fabric* fabric_;
  SwitchPools pools_;
  mutable std::map<std::pair<NodeId, NodeId>, Spread> known_;
  mutable std::vector<int> hops_;  // by pool of switches; all `none` between searches
};

}  // namespace collsim
