// Where LL128 is safe. It has one flag for each 128 bytes, so a path that may deliver those in
// parts gives wrong values in silence. NCCL (src/graph/tuning.cc), RCCL and EFA's plugin turn it
// off there.
#pragma once

#include <optional>
#include <string_view>

#include "topologies/fabric.hpp"

namespace collsim {

class Ll128Paths {
 public:
  static constexpr std::string_view pcie_between_gpus = "PCIe between two GPUs";

  /// `fabric` must outlive this object.
  explicit Ll128Paths(const Fabric& fabric) : fabric_(&fabric), links_(fabric.links().size()) {}

  /// Returns what makes the path unsafe, such as "a TCP network". Empty if it is safe.
  std::string_view obstacle(const Path& path);

 private:
  struct LinkFacts {
    std::string_view obstacle{};
    bool pcie = false;
    bool leaves_host = false;
    bool before_hopper = false;  ///< it leaves such a GPU
  };

  LinkFacts facts_of(const Link& link) const;

  const Fabric* fabric_;
  IdVector<LinkId, std::optional<LinkFacts>> links_;
};

}  // namespace collsim
