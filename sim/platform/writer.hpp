// Writes a fabric as a SimGrid platform; see docs/fabric-files.md.
#pragma once

#include <string>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim::platform {

struct WrittenPlatform {
  std::string xml;
  std::vector<std::string> notes;  ///< how SimGrid's results will differ from collsim's
};

WrittenPlatform write_platform(const Fabric& fabric);

}  // namespace collsim::platform
