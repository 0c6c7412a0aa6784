#pragma once

#include "algorithms/collective.hpp"
#include "algorithms/group.hpp"
#include "topologies/fabric.hpp"
#include "topologies/routing/outsiders.hpp"

namespace collsim {

/// A collective, and where its ranks sit on a fabric. Real GPUs outside the group forward only
/// where there is no other path, unless the group was made `with_outside_relays`.
class Problem {
 public:
  /// An InputError if the root is not in the group, or data cannot get where it must.
  /// `fabric` must outlive the problem.
  Problem(const Fabric& fabric, const Group& group, Collective collective, Rank root = Rank(0),
          bool in_place = false);
  /// On all the fabric's GPUs.
  Problem(const Fabric& fabric, Collective collective);
  Problem(Fabric&&, const Group&, Collective, Rank = Rank(0), bool = false) = delete;
  Problem(Fabric&&, Collective) = delete;

  const Fabric& fabric() const { return *fabric_; }
  const Group& group() const { return group_; }
  const Shape& shape() const { return shape_; }
  Collective collective() const { return shape_.collective; }
  int ranks() const { return shape_.ranks; }
  Rank root() const { return shape_.root; }
  const IdVector<Rank, NodeId>& nodes() const { return nodes_; }
  NodeId node(Rank rank) const { return nodes_[rank]; }

  /// The rank at each node of the fabric; none at those that only forward.
  IdVector<NodeId, Rank> ranks_by_node() const;

  /// The nodes that its paths and its bound leave alone. Empty if there are none.
  const NodeSet& barred() const { return outsiders_.barred; }
  bool may_use(LinkId link) const { return is_open(fabric_->link(link), barred()); }
  /// The GPUs outside the group that forward because it has no other path.
  const std::vector<NodeId>& relays() const { return outsiders_.relays; }
  /// A sentence that names those, if there are any.
  std::optional<std::string> relay_note() const;

  /// Whether the bound and the algorithms may count on the switches that can reduce and multicast.
  bool switches_reduce() const { return switches_reduce_; }
  /// The same problem, with that assumption. An InputError if no switch can.
  Problem with_reducing_switches() const;
  /// The same problem, with the same relays, on a fabric that has the same nodes and must outlive
  /// it.
  Problem on(const Fabric& view) const;

 private:
  const Fabric* fabric_;
  Group group_;
  Shape shape_;
  IdVector<Rank, NodeId> nodes_;
  Outsiders outsiders_;
  bool switches_reduce_ = false;
};

}  // namespace collsim
