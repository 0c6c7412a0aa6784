#pragma once

#include <string_view>

#include "topologies/fabric.hpp"

namespace collsim {

/// Reads one host from the full dump that NCCL or RCCL writes to NCCL_TOPO_DUMP_FILE.
Fabric read_nccl_xml(std::string_view text);

}  // namespace collsim
