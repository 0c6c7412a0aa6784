#pragma once

#include <string>
#include <string_view>

#include "topologies/fabric.hpp"
#include "topologies/fabric_options.hpp"

namespace collsim {

/// A preset with its options, such as "h100:nodes=10,nics=4", or else the path of a file.
Fabric load_fabric(const std::string& preset_or_path, const FabricOptions& options = {});

/// A fabric in any format that we read, which is told from the content.
Fabric read_fabric(std::string_view text, const FabricOptions& options = {});

}  // namespace collsim
