#include "sim/reports/topo.hpp"

#include "base/io/json_writer.hpp"
#include "topologies/fabric_json.hpp"

namespace collsim {

Json topo_report_json(const std::string& fabric_name, const Fabric& fabric) {
  Json json = report::heading("topo", {{"fabric", fabric_name}});
  if (!fabric.edits.empty()) json["inputs"]["edits"] = fabric.edits;
  json.update(fabric_to_json(fabric));
  return json;
}

}  // namespace collsim
