// Other tools' descriptions of a fabric; see docs/fabric-files.md. Each takes plain_text.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topologies/fabric.hpp"
#include "topologies/fabric_options.hpp"

namespace collsim {

struct PastedFabric {
  std::string text;  ///< on the lines that it had in the page
  std::vector<std::string> assumptions;
};
/// The code fence or the table of a Markdown page that holds a fabric in any format, if one does.
std::optional<PastedFabric> find_pasted_fabric(std::string_view page);
/// An NCCL topology file without the prose or the HTML around it. Empty if there is none.
std::string extract_nccl_xml(std::string_view page);

/// The output of `nvidia-smi topo -m`.
bool is_smi_matrix(std::string_view text);
Fabric read_smi_matrix(std::string_view text, const HostFacts& facts);

/// The output of `rocm-smi --showtopo` or `amd-smi topology`, anywhere in a page.
bool is_amd_topology(std::string_view text);
Fabric read_amd_topology(std::string_view text, const HostFacts& facts);

/// The YAML of ASTRA-sim's analytical network.
bool is_astra_network(std::string_view text);
Fabric read_astra_network(std::string_view text);

bool is_simai_topology(std::string_view text);
Fabric read_simai_topology(std::string_view text);

/// A SimGrid platform. This layer cannot link SimGrid, so its definition is a weak one that
/// refuses the file. sim/platform/ replaces it, and so does collsim-run.
Fabric read_simgrid_platform(std::string_view text);
/// Throws the InputError of a program that has no SimGrid, which says how to convert the file.
[[noreturn]] void refuse_simgrid_platform();

/// CSV with a link in each row.
bool is_edge_list(std::string_view text);
Fabric read_edge_list(std::string_view text);

}  // namespace collsim
