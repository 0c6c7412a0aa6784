// Finds a fabric's network planes, which decide the channels that a connection may use.
#pragma once

#include "topologies/fabric.hpp"

namespace collsim::msccl {

/// A plane is a separate network: a connected component of the fabric without its GPUs that joins
/// hosts. Planes are numbered by their first GPU, and channel c uses plane c % count().
class Planes {
 public:
  static constexpr int none = -1;

  /// `fabric` must outlive the planes.
  explicit Planes(const Fabric& fabric);

  /// The number of planes, or 1 if the fabric has none.
  int count() const { return count_; }
  /// The plane that the link is in, or `none`.
  int of(LinkId link) const;
  /// The first plane that the path crosses, or `none`.
  int of(const Path& path) const;
  /// True if a connection that crosses `plane`, which may be `none`, may use the channel.
  bool allow(int plane, int channel) const { return plane == none || plane == channel % count_; }

 private:
  const Fabric* fabric_;
  IdVector<NodeId, int> plane_;
  int count_ = 0;
};

}  // namespace collsim::msccl
