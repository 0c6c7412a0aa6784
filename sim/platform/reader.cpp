// Reads a SimGrid platform as a fabric; see docs/fabric-files.md.
#include "base/io/json.hpp"
#include "base/io/xml_reader.hpp"
#include "sim/platform/properties.hpp"
#include "sim/platform/route_check.hpp"
#include "sim/platform/route_graph.hpp"
#include "sim/platform/route_table.hpp"
#include "sim/platform/screening.hpp"
#include "sim/platform/simgrid_parser.hpp"
#include "topologies/fabric_json.hpp"
#include "topologies/readers/readers.hpp"

// sim/CMakeLists.txt has the linker ask for this symbol, which brings in this file's
// read_simgrid_platform in place of the weak one in topologies/.
extern "C" const bool collsim_reads_simgrid_platforms = true;

namespace collsim {
namespace platform {
namespace {

Fabric fabric_from_routes(const ParsedPlatform& platform, const ScreenedPlatform& file) {
  const RouteTable table = make_route_table(platform, file);
  RouteGraph graph = make_route_graph(table);
  graph.fabric.assume(
      "each host is one GPU; hosts' speeds, disks and loopback links are left out, and so are "
      "SimGrid's corrections for TCP and MPI");
  for (const auto& sentences : {table.assumptions, check_routes(table, graph)}) {
    for (const std::string& sentence : sentences) graph.fabric.assume(sentence);
  }
  return std::move(graph.fabric);
}

Fabric fabric_of(pugi::xml_node root, const ParsedPlatform& platform,
                 const ScreenedPlatform& file) {
  std::optional<Fabric> own = fabric_from_properties(root, platform);
  const bool is_rewired = !own && has_properties(root);
  Fabric fabric = own ? *std::move(own) : fabric_from_routes(platform, file);
  for (const std::string& sentence : file.assumptions) fabric.assume(sentence);
  if (is_rewired) {
    fabric.assume(
        "the platform has been rewired since collsim wrote it, so its kinds, hosts, models and "
        "classes are left out");
  }
  return fabric;
}

}  // namespace
}  // namespace platform

Fabric read_simgrid_platform(std::string_view text) {
  const XmlReader reader(text, "platform");
  const platform::ScreenedPlatform file = platform::screen_platform(reader, text);
  return read_fabric_json(
      platform::with_parsed_platform(file.xml, [&](const platform::ParsedPlatform& parsed) {
        return json_text(fabric_to_json(platform::fabric_of(reader.root(), parsed, file)));
      }));
}

}  // namespace collsim
