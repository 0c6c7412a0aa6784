#include "sim/reports/bound.hpp"

#include "sim/reports/shared_fields.hpp"

namespace collsim {

Json bound_report_json(const std::string& fabric_name, const Problem& problem, const Bound& bound,
                       std::optional<std::int64_t> trees_per_root) {
  Json json = report::problem_report("bound", fabric_name, problem, bound);
  if (trees_per_root) json["inputs"]["trees_per_root"] = *trees_per_root;
  report::add_resolved_fabric(json, problem.fabric());
  return json;
}

}  // namespace collsim
