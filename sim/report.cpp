#include "sim/report.hpp"

#include <fmt/core.h>

#include "algorithms/registry.hpp"
#include "topologies/fabric_json.hpp"
#include "topologies/json_reader.hpp"
#include "topologies/presets.hpp"

namespace collsim {
namespace {

/// Twelve digits: the rest are the rounding errors of the simulation.
Json figure(std::optional<double> value) {
  return value ? Json(std::stod(fmt::format("{:.12g}", *value))) : Json();
}

Json heading(const std::string& command, Json inputs) {
  return {
      {"format", 1}, {"version", version()}, {"command", command}, {"inputs", std::move(inputs)}};
}

std::string text_of(const Json& report) {
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json cut_json(const Fabric& fabric, const Cut& cut) {
  Json nodes = Json::array();
  for (const NodeId node : cut.nodes) nodes.push_back(fabric.node(node).id);
  Json links = Json::array();
  for (const LinkId id : cut.links) {
    const Link& link = fabric.link(id);
    links.push_back({{"from", fabric.node(link.from).id},
                     {"to", fabric.node(link.to).id},
                     {"bandwidth", to_string(link.bandwidth)},
                     {"bandwidth_GBps", figure(link.bandwidth.gigabytes_per_second())},
                     {"class", link.link_class}});
  }
  return {{"nodes", std::move(nodes)},
          {"direction", cut.direction == Direction::forward ? "leaving" : "entering"},
          {"bandwidth_GBps", figure(cut.bandwidth.gigabytes_per_second())},
          {"links", std::move(links)}};
}

Json bound_json(const Fabric& fabric, const Bound& bound) {
  Json json{{"algbw_GBps", nullptr}, {"exact", bound.exact}};
  if (bound.algbw) {
    json["algbw_GBps"] = figure(bound.algbw->gigabytes_per_second());
    json["algbw_bits_per_second"] =
        fmt::format("{}/{}", bound.algbw->numerator(), bound.algbw->denominator());
  }
  json["description"] = bound.description;
  json["reason"] = bound.reason;
  json["assumptions"] = bound.assumptions;
  json["cut"] = cut_json(fabric, bound.cut);
  for (const Cut& part : bound.parts) json["parts"].push_back(cut_json(fabric, part));
  return json;
}

Json problem_report(const std::string& command, const std::string& fabric_name,
                    const Problem& problem, const Bound& bound) {
  Json group = Json::array();
  for (const GlobalRank rank : problem.group().members()) group.push_back(rank.value);
  Json report = heading(command, {{"fabric", fabric_name},
                                  {"collective", to_string(problem.collective())},
                                  {"group", std::move(group)},
                                  {"root", problem.root().value}});
  report["collective"] = to_string(problem.collective());
  report["ranks"] = problem.ranks();
  report["bound"] = bound_json(problem.fabric(), bound);
  return report;
}

/// Last, because it is long.
void add_fabric(Json& report, const Fabric& fabric) {
  report["resolved_fabric"] = fabric_to_json(fabric);
}

Json options_json(const std::vector<OptionInfo>& options) {
  Json json = Json::array();
  for (const OptionInfo& option : options) {
    json.push_back({{"key", option.key}, {"default", option.fallback}, {"help", option.help}});
  }
  return json;
}

}  // namespace

std::string version() {
  return COLLSIM_VERSION;
}

std::string topo_report(const std::string& fabric_name, const Fabric& fabric) {
  Json report = heading("topo", {{"fabric", fabric_name}});
  report.update(fabric_to_json(fabric));
  return text_of(report);
}

std::string bound_report(const std::string& fabric_name, const Problem& problem,
                         const Bound& bound) {
  Json report = problem_report("bound", fabric_name, problem, bound);
  add_fabric(report, problem.fabric());
  return text_of(report);
}

std::string compare_report(const std::string& fabric_name, const Problem& problem,
                           const CompareRequest& request, const Comparison& comparison) {
  Json report = problem_report("compare", fabric_name, problem, comparison.bound);
  for (const Bytes size : request.sizes) report["inputs"]["sizes_bytes"].push_back(size.count);
  report["inputs"]["algorithms"] = comparison.algorithms;
  report["inputs"]["profile"] = profile_to_json(request.profile);
  report["profile"] = request.profile.name;
  report["results"] = Json::array();
  for (const Result& result : comparison.results) {
    report["results"].push_back({{"algorithm", result.algorithm},
                                 {"size_bytes", result.size.count},
                                 {"time_us", figure(microseconds(result.time))},
                                 {"algbw_GBps", figure(result.algbw_gigabytes)},
                                 {"busbw_GBps", figure(result.busbw_gigabytes)},
                                 {"fraction_of_bound", figure(result.fraction_of_bound)},
                                 {"winner", result.winner},
                                 {"options", result.settings},
                                 {"more_slices_may_help", result.search_cut_short}});
  }
  report["skipped"] = Json::array();
  for (const Skipped& skipped : comparison.skipped) {
    report["skipped"].push_back({{"algorithm", skipped.algorithm}, {"reason", skipped.reason}});
  }
  add_fabric(report, problem.fabric());
  return text_of(report);
}

std::string list_report() {
  Json report = heading("list", Json::object());
  for (const Preset& preset : presets()) {
    report["presets"].push_back({{"name", preset.name},
                                 {"summary", preset.summary},
                                 {"options", options_json(preset.options)}});
  }
  for (const Algorithm& algorithm : algorithms()) {
    Json collectives = Json::array();
    for (const Collective collective : algorithm.collectives)
      collectives.push_back(to_string(collective));
    report["algorithms"].push_back({{"name", algorithm.name},
                                    {"summary", algorithm.summary},
                                    {"collectives", std::move(collectives)},
                                    {"options", options_json(algorithm.describe_options())}});
  }
  return text_of(report);
}

}  // namespace collsim
