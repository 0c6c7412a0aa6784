// Other tools' descriptions of a fabric; see docs/fabrics.md. Each takes plain_text.
#pragma once

#include <string_view>

#include "topologies/fabric.hpp"
#include "topologies/fabric_options.hpp"

namespace collsim {

/// The output of `nvidia-smi topo -m`.
bool is_smi_matrix(std::string_view text);
Fabric read_smi_matrix(std::string_view text, const HostFacts& facts);

/// The YAML of ASTRA-sim's analytical network.
bool is_astra_network(std::string_view text);
Fabric read_astra_network(std::string_view text);

bool is_simai_topology(std::string_view text);
Fabric read_simai_topology(std::string_view text);

/// CSV with a link in each row.
bool is_edge_list(std::string_view text);
Fabric read_edge_list(std::string_view text);

}  // namespace collsim
