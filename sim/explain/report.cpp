#include "sim/explain/report.hpp"

#include "sim/report.hpp"
#include "sim/reports/shared_fields.hpp"
#include "topologies/cables.hpp"

namespace collsim {
namespace {

using namespace report;

Json node_ids_json(const Fabric& fabric, const std::vector<NodeId>& nodes) {
  Json names = Json::array();
  for (const NodeId node : nodes) names.push_back(fabric.node(node).id);
  return names;
}

Json explanation_json(const Fabric& fabric, const LinkTraffic& traffic, const CriticalPath& path) {
  const IdVector<LinkId, int> positions = cable_positions(fabric);
  const auto links_json = [&](const std::vector<LinkId>& links) {
    Json json = Json::array();
    for (const LinkId id : links) {
      const Link& link = fabric.link(id);
      json.push_back({{"from", fabric.node(link.from).id},
                      {"to", fabric.node(link.to).id},
                      {"link", positions[id]},
                      {"class", link.link_class},
                      {"bytes", traffic.bytes[id].count},
                      {"utilisation", figure(traffic.utilisation(fabric, id))}});
    }
    return json;
  };
  return {{"critical_path",
           {{"latency_us", figure(microseconds(path.latency))},
            {"transfer_us", figure(microseconds(path.transfer))},
            {"contention_us", figure(microseconds(path.contention))},
            {"reduction_us", figure(microseconds(path.reduction))}}},
          {"software_latency_us", figure(microseconds(path.software))},
          {"critical_messages", path.messages},
          {"idle_nics", node_ids_json(fabric, traffic.idle_nodes(fabric, NodeKind::nic))},
          {"idle_switches",
           node_ids_json(fabric, traffic.idle_nodes(fabric, NodeKind::network_switch))},
          {"links", links_json(traffic.busiest(fabric))},
          {"idle_links", links_json(traffic.idle_links())}};
}

}  // namespace

Json joint_compare_report(const std::string& fabric_name, const CompareRequest& request,
                          const JointComparison& joint) {
  const GroupComparison& first = joint.groups.front();
  const Fabric& fabric = first.problem.fabric();
  Json report = compare_json(fabric_name, first.problem, request, first.comparison);
  if (!joint.traffic.empty()) report["inputs"]["explain"] = true;
  Json results = Json::array();
  for (std::size_t number = 0; number < joint.groups.size(); ++number) {
    const GroupComparison& group = joint.groups[number];
    Json group_report = compare_json(fabric_name, group.problem, request, group.comparison);
    for (std::size_t i = 0; i < group.alone.size(); ++i) {
      Json& result = results.emplace_back(std::move(group_report["results"][i]));
      if (joint.groups.size() > 1) {
        result["group"] = number;
        result["alone_us"] = figure(microseconds(group.alone[i]));
        result["slowdown"] = figure(group.slowdown(i));
      }
      if (!joint.traffic.empty())
        result["explanation"] = explanation_json(fabric, joint.traffic[i], group.paths[i]);
    }
    if (joint.groups.size() == 1) break;
    report["groups"].push_back({{"collective", group_report["collective"]},
                                {"ranks", group_report["ranks"]},
                                {"members", group_report["inputs"]["group"]},
                                {"root", group_report["inputs"]["root"]},
                                {"bound", group_report["bound"]}});
  }
  report["results"] = std::move(results);
  add_resolved_fabric(report, fabric);
  return report;
}

}  // namespace collsim
