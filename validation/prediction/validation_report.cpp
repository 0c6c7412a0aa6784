#include "validation/prediction/validation_report.hpp"

#include <algorithm>
#include <cmath>

#include "sim/reports/shared_fields.hpp"

namespace collsim::real {
namespace {

using report::figure;

Json emulation_json(const Fabric& fabric, const EmulationFacts& emulation) {
  Json links = Json::array();
  for (const auto& [id, bytes] : emulation.carried_bytes) {
    const Link& link = fabric.link(id);
    links.push_back({{"from", fabric.node(link.from).id},
                     {"to", fabric.node(link.to).id},
                     {"bandwidth", to_string(link.bandwidth * emulation.scale)},
                     {"carried_bytes", bytes}});
  }
  return {{"scale", figure(emulation.scale)}, {"links", std::move(links)}};
}

Json shared_host_json(const std::vector<HostCosts>& all) {
  Json json = Json::array();
  for (const HostCosts& costs : all) {
    json.push_back({{"size_bytes", costs.size.count},
                    {"parallel_ranks", figure(costs.parallel_ranks)},
                    {"per_message_us", figure(microseconds(costs.per_message))},
                    {"move_us_per_MB", figure(microseconds(costs.move_byte) * 1e6)},
                    {"reduce_us_per_MB", figure(microseconds(costs.reduce_byte) * 1e6)},
                    {"copy_us_per_MB", figure(microseconds(costs.copy_byte) * 1e6)}});
  }
  return json;
}

}  // namespace

Json validation_report(const std::string& fabric_name, const Problem& problem, const Json& inputs,
                       const Validation& validation) {
  Json json = report::heading("validate", report::problem_inputs(fabric_name, problem));
  json["inputs"].update(inputs);
  json["collective"] = to_string(problem.collective());
  json["ranks"] = problem.ranks();
  for (const Observation& observation : validation.observations) {
    json["results"].push_back({{"algorithm", observation.algorithm},
                               {"size_bytes", observation.size.count},
                               {"measured_us", figure(microseconds(observation.measured))},
                               {"predicted_us", figure(microseconds(observation.predicted))},
                               {"error", figure(observation.error())},
                               {"min_us", figure(microseconds(observation.fastest))},
                               {"max_us", figure(microseconds(observation.slowest))},
                               {"options", observation.options}});
  }
  json["median_error"] = figure(validation.median_error());
  json["worst_error"] = figure(std::abs(validation.worst().error()));
  const std::vector<Ranking> size_rankings = rankings(validation);
  json["ranking_agrees"] = std::ranges::all_of(
      size_rankings, [](const Ranking& ranking) { return ranking.swapped.empty(); });
  json["rankings"] = Json::array();
  for (const Ranking& ranking : size_rankings) {
    Json swapped = Json::array();
    for (const auto& [first, second] : ranking.swapped)
      swapped.push_back(Json::array({first, second}));
    json["rankings"].push_back({{"size_bytes", ranking.size.count},
                                {"agrees", ranking.swapped.empty()},
                                {"measured_best", ranking.measured_best},
                                {"predicted_best", ranking.predicted_best},
                                {"swapped", std::move(swapped)}});
  }
  json["skipped"] = Json::array();
  for (const Skip& skip : validation.skipped)
    json["skipped"].push_back({{"algorithm", skip.algorithm}, {"reason", skip.reason}});
  if (!validation.failure.empty()) json["failure"] = validation.failure;
  json["notes"] = validation.notes;
  json["profile"] = profile_to_json(validation.profile);
  if (!validation.shared_host.empty())
    json["shared_host"] = shared_host_json(validation.shared_host);
  if (validation.emulation)
    json["emulation"] = emulation_json(problem.fabric(), *validation.emulation);
  report::add_resolved_fabric(json, problem.fabric());
  return json;
}

}  // namespace collsim::real
