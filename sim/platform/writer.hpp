// Writes a fabric as a SimGrid platform; see docs/fabrics.md.
#pragma once

#include <string>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim::platform {

struct WrittenPlatform {
  std::string xml;
  std::vector<std::string> notes;  ///< where SimGrid will not do as collsim does
};

WrittenPlatform write_platform(const Fabric& fabric);

}  // namespace collsim::platform
