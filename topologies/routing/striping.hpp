// NVLink and xGMI hardware spreads every transfer over all its parallel links and NVSwitch planes.
// See docs/model.md.
#pragma once

#include <map>
#include <string_view>
#include <tuple>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

/// True if a link class of this name is NVLink or xGMI.
bool is_gpu_link_class(std::string_view name);

/// The part of a transfer that takes one plane (one of several parallel NVSwitches).
struct Stripe {
  Path path;  ///< made of lead links
  double share = 1;
};

struct LinkShare {
  LinkId link;
  double share = 1;
};

/// Parallel links, and identically wired planes, always carry load in proportion to their
/// bandwidths. Each such set of links is a pool, and its lead link represents the pool. Planes that
/// differ, as after a failure, each get their own stripe.
class Striping {
 public:
  /// `fabric` must outlive this object.
  explicit Striping(const Fabric& fabric);

  /// False if every transfer keeps to its one path, as on the presets.
  bool any() const { return !leads_.empty(); }
  /// Returns the link that represents the pool of `link`.
  LinkId lead(LinkId link) const { return any() ? leads_[link] : link; }
  /// Returns the link with the bandwidth of its whole pool.
  Link pooled(LinkId link) const;

  /// Returns the stripes of a transfer that was routed on `path`.
  std::vector<Stripe> stripes(const Path& path) const;
  /// Returns the share of a transfer on `path` that crosses each pool, named by its lead link.
  std::vector<LinkShare> pool_shares(const Path& path) const;
  /// Returns the share of a transfer on `path` that crosses each link.
  std::vector<LinkShare> link_shares(const Path& path) const;

 private:
  bool stripes_over(const Link& link) const;
  IdVector<NodeId, NodeId> lead_switches() const;
  void add_paths(NodeId at, NodeId to, int hops, Path& start, std::vector<Stripe>& found) const;
  const std::vector<Stripe>& stripes_between(NodeId from, NodeId to, int hops) const;

  const Fabric* fabric_;
  IdVector<LinkId, LinkId> leads_;
  IdVector<LinkId, std::vector<LinkId>> pools_;  // indexed by lead link
  mutable std::map<std::tuple<NodeId, NodeId, int>, std::vector<Stripe>> known_stripes_;
};

}  // namespace collsim
