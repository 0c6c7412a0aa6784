// A fabric as an algorithm may be shown it, when it lays a schedule out. See "Layouts" in
// docs/model.md.
#pragma once

#include <functional>
#include <optional>

#include "topologies/fabric.hpp"

namespace collsim {

/// The same nodes as a real fabric has, and links that each stand for one of its links.
struct FabricView {
  Fabric fabric;
  IdVector<LinkId, LinkId> real_links;
};

/// The bandwidth that a view gives a link.
using WidthOf = std::function<Bandwidth(const Link&)>;

/// Links that the hardware stripes over appear as one. Empty if `width_of` changes no link or,
/// where there is no `width_of`, if the view would be the fabric.
std::optional<FabricView> view_of(const Fabric& fabric, const WidthOf& width_of = {});

}  // namespace collsim
