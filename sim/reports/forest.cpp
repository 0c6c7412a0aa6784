#include "sim/reports/forest.hpp"

#include "sim/reports/shared_fields.hpp"

namespace collsim {

Json synth_report(const std::string& fabric_name, const Problem& problem,
                  const ForestRequest& request, const Bound& bound, const Synthesis& synthesis) {
  Json json = report::problem_report("synth", fabric_name, problem, bound);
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
  if (synthesis.forests.size() > 1)
    json["reduce_trees_per_root"] = synthesis.forests.front().trees_per_root;
  report::add_resolved_fabric(json, problem.fabric());
  return json;
}

}  // namespace collsim
