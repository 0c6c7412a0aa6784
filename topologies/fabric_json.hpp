// Reads and writes collsim's own JSON format for fabrics; see docs/fabric-files.md.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "topologies/fabric.hpp"

namespace collsim {

Fabric read_fabric_json(std::string_view text);
nlohmann::ordered_json fabric_to_json(const Fabric& fabric);

}  // namespace collsim
