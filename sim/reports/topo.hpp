// The JSON report of `topo`, which is also a fabric file.
#pragma once

#include <string>

#include "base/io/json_reader.hpp"
#include "topologies/fabric.hpp"

namespace collsim {

Json topo_report_json(const std::string& fabric_name, const Fabric& fabric);

}  // namespace collsim
