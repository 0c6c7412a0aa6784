#include "sim/report.hpp"

#include "algorithms/registry.hpp"
#include "sim/reports/parts.hpp"
#include "topologies/fabric_json.hpp"
#include "topologies/presets.hpp"

namespace collsim {
namespace {

using namespace report;

Json options_json(const std::vector<OptionInfo>& options) {
  Json json = Json::array();
  for (const OptionInfo& option : options) {
    json.push_back({{"key", option.key}, {"default", option.fallback}, {"help", option.help}});
  }
  return json;
}

}  // namespace

std::string topo_report(const std::string& fabric_name, const Fabric& fabric) {
  Json report = heading("topo", {{"fabric", fabric_name}});
  if (!fabric.edits.empty()) report["inputs"]["edits"] = fabric.edits;
  report.update(fabric_to_json(fabric));
  return text_of(report);
}

std::string bound_report(const std::string& fabric_name, const Problem& problem, const Bound& bound,
                         std::optional<std::int64_t> trees_per_root) {
  Json report = for_problem("bound", fabric_name, problem, bound);
  if (trees_per_root) report["inputs"]["trees_per_root"] = *trees_per_root;
  add_fabric(report, problem.fabric());
  return text_of(report);
}

Json result_json(const Result& result) {
  Json json{{"algorithm", result.algorithm},
            {"size_bytes", result.size.count},
            {"time_us", figure(microseconds(result.time))},
            {"algbw_GBps", figure(result.algbw_gigabytes)},
            {"busbw_GBps", figure(result.busbw_gigabytes)},
            {"fraction_of_bound", figure(result.fraction_of_bound)},
            {"winner", result.winner},
            {"options", result.settings},
            {"more_slices_may_help", result.search_cut_short}};
  if (!result.protocol.empty()) json["protocol"] = result.protocol;
  return json;
}

Json compare_json(const std::string& fabric_name, const Problem& problem,
                  const CompareRequest& request, const Comparison& comparison) {
  Json report = for_problem("compare", fabric_name, problem, comparison.bound);
  for (const Bytes size : request.sizes) report["inputs"]["sizes_bytes"].push_back(size.count);
  report["inputs"]["algorithms"] = comparison.algorithms;
  report["inputs"]["profile"] = profile_to_json(request.profile);
  report["profile"] = request.profile.name;
  report["results"] = Json::array();
  for (const Result& result : comparison.results) {
    if (!result.failed) report["results"].push_back(result_json(result));
  }
  report["skipped"] = Json::array();
  for (const Skipped& skipped : comparison.skipped) {
    report["skipped"].push_back({{"algorithm", skipped.algorithm}, {"reason", skipped.reason}});
  }
  for (const Result& result : comparison.results) {
    if (!result.failed) continue;
    report["skipped"].push_back(
        {{"algorithm", result.algorithm},
         {"reason", fmt::format("its simulation at {} failed", to_string(result.size))}});
  }
  return report;
}

std::string compare_report(const std::string& fabric_name, const Problem& problem,
                           const CompareRequest& request, const Comparison& comparison) {
  Json report = compare_json(fabric_name, problem, request, comparison);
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
