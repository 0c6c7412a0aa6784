#pragma once

#include "topologies/fabric.hpp"

namespace collsim::msccl {

/// A fabric's separate networks: the parts that remain without its GPUs and that join hosts. They
/// are numbered by their first GPU, and channel c uses plane c % count().
class Planes {
 public:
  static constexpr int none = -1;

  /// `fabric` must outlive the planes.
  explicit Planes(const Fabric& fabric);

  /// 1 where there is no choice.
  int count() const { return count_; }
  int of(LinkId link) const;
  /// The first plane that the path crosses.
  int of(const Path& path) const;
  /// Whether a connection that crosses `plane`, or none, may have the channel.
  bool allow(int plane, int channel) const { return plane == none || plane == channel % count_; }

 private:
  const Fabric* fabric_;
  IdVector<NodeId, int> plane_;
  int count_ = 0;
};

}  // namespace collsim::msccl
