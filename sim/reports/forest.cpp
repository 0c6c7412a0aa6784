#include "sim/reports/forest.hpp"

#include <fmt/format.h>

#include <map>
#include <pugixml.hpp>
#include <sstream>

#include "sim/reports/parts.hpp"
#include "topologies/cables.hpp"

namespace collsim {
namespace {

std::vector<std::string> nodes_on(const Fabric& fabric, const Path& path) {
  std::vector<std::string> ids{fabric.node(fabric.link(path.front()).from).id};
  for (const LinkId link : path) ids.push_back(fabric.node(fabric.link(link).to).id);
  return ids;
}

/// Appends a member of the report, laid out as text_of would. A million edges would take gigabytes
/// as Json values.
void append_trees(std::string& text, std::string_view key, const Problem& problem,
                  const Forest& forest) {
  const Fabric& fabric = problem.fabric();
  const IdVector<LinkId, int> entry = cable_positions(fabric);
  IdVector<NodeId, std::string> quoted;
  for (const Node& node : fabric.nodes())
    quoted.add(Json(node.id).dump(-1, ' ', false, Json::error_handler_t::replace));
  const auto out = std::back_inserter(text);
  fmt::format_to(out, ",\n  \"{}\": [", key);
  for (const Tree& tree : forest.trees) {
    fmt::format_to(out,
                   "\n    {{\n      \"root\": {},\n      \"weight\": {},\n      \"height\": {},\n"
                   "      \"edges\": [",
                   quoted[problem.node(tree.root)], tree.weight, tree.height());
    for (const Branch& branch : tree.branches) {
      text += "\n        {\n          \"path\": [\n            ";
      text += quoted[fabric.link(branch.path.front()).from];
      for (const LinkId link : branch.path)
        text.append(",\n            ").append(quoted[fabric.link(link).to]);
      text += "\n          ],\n          \"links\": [";
      for (const LinkId link : branch.path)
        text.append("\n            ").append(std::to_string(entry[link])) += ',';
      text.pop_back();
      text += "\n          ]\n        },";
    }
    if (!tree.branches.empty()) text.replace(text.size() - 1, 1, "\n      ");
    text += "]\n    },";
  }
  text.replace(text.size() - 1, 1, "\n  ]");
}

}  // namespace

std::string synth_report(const std::string& fabric_name, const Problem& problem,
                         const ForestRequest& request, const Bound& bound,
                         const Synthesis& synthesis, bool with_trees) {
  Json json = report::for_problem("synth", fabric_name, problem, bound);
  json["inputs"]["trees_per_root"] =
      request.trees_per_root ? Json(*request.trees_per_root) : Json();
  json["inputs"]["max_height"] = request.max_height ? Json(*request.max_height) : Json();
  json["algbw_GBps"] = nullptr;
  json["fraction_of_bound"] = nullptr;
  if (synthesis.algbw && bound.algbw) {
    json["algbw_GBps"] = report::figure(synthesis.algbw->gigabytes_per_second());
    json["fraction_of_bound"] =
        report::figure(synthesis.algbw->bytes_per_second() / bound.algbw->bytes_per_second());
  }
  json["trees_per_root"] = synthesis.forests.back().trees_per_root;
  json["max_height"] = synthesis.height();
  const bool two_phases = synthesis.forests.size() > 1;
  if (two_phases) json["reduce_trees_per_root"] = synthesis.forests.front().trees_per_root;
  std::string text = report::text_of(json);
  text.resize(text.rfind("\n}"));
  if (with_trees) append_trees(text, "trees", problem, synthesis.forests.back());
  if (with_trees && two_phases)
    append_trees(text, "reduce_trees", problem, synthesis.forests.front());
  Json rest;
  report::add_fabric(rest, problem.fabric());
  text += report::text_of(rest).replace(0, 1, ",");
  return text;
}

std::string trees_xml(const Problem& problem, const Forest& forest) {
  pugi::xml_document document;
  pugi::xml_node algo = document.append_child("Algo");
  algo.append_attribute("nchunkspernode") = forest.trees_per_root;
  std::map<Rank, int> trees_of;
  for (const Tree& tree : forest.trees) {
    pugi::xml_node element = algo.append_child("tree");
    element.append_attribute("root") = problem.fabric().node(problem.node(tree.root)).id.c_str();
    element.append_attribute("index") = trees_of[tree.root]++;
    element.append_attribute("nchunks") = tree.weight;
    element.append_attribute("height") = tree.height();
    for (const Branch& branch : tree.branches) {
      const std::vector<std::string> ids = nodes_on(problem.fabric(), branch.path);
      pugi::xml_node send = element.append_child("send");
      send.append_attribute("src") = ids.front().c_str();
      send.append_attribute("dst") = ids.back().c_str();
      send.append_attribute("path") = fmt::to_string(fmt::join(ids, ",")).c_str();
    }
  }
  std::ostringstream text;
  document.save(text, "  ", pugi::format_indent | pugi::format_no_declaration);
  return text.str();
}

}  // namespace collsim
