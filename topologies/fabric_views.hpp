// Simplified copies of a fabric, on which an algorithm may lay out its schedule. See "Layouts" in
// docs/model.md.
#pragma once

#include <functional>
#include <optional>

#include "topologies/fabric.hpp"

namespace collsim {

/// A fabric with the same nodes as the real one. Each of its links stands for a real link.
struct FabricView {
  Fabric fabric;
  IdVector<LinkId, LinkId> real_links;
};

/// Returns the bandwidth that a view gives a link.
using LinkBandwidthFunction = std::function<Bandwidth(const Link&)>;

/// Returns a view in which links that the hardware stripes over are merged into one. Returns
/// nullopt if `width_of` changes no link or, without a `width_of`, if the view would equal the
/// fabric.
std::optional<FabricView> view_of(const Fabric& fabric, const LinkBandwidthFunction& width_of = {});

}  // namespace collsim
