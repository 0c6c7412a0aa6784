#include "validation/triage/triage.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace collsim {
namespace {

std::string title_of(const Case& one) {
  std::string title = to_string(one.call.collective);
  if (!one.facts.type.empty()) title += fmt::format(" of {}", one.facts.type);
  if (is_reducing(one.call.collective) && !one.facts.op.empty() && one.facts.op != "sum")
    title += fmt::format(" ({})", one.facts.op);
  if (one.facts.root > 0) title += fmt::format(", root {}", one.facts.root);
  if (one.schedule) title += fmt::format(" by {}", one.facts.algorithm);
  return title;
}

void add_bounds(TriageSection& section, const Experiment& experiment, const Case& one) {
  const Problem problem = experiment.problem(one);
  section.bound = compute_bound(problem);
  section.switch_bound = bound_if_switches_reduce(problem, experiment.layout, section.bound);
}

TriageRow row_of(const TriageSection& section, const Case& one, const Prediction& predicted) {
  TriageRow row{
      .one = &one, .predicted = predicted, .bound = time_at(section.bound, one.call.size)};
  row.fabric = predicted.method.uses_switch() && section.switch_bound
                   ? time_at(*section.switch_bound, one.call.size)
                   : row.bound;
  // The model sees only part of the graph, so on an odd fabric the bound may know better.
  row.predicted.ideal = std::max(predicted.ideal, row.fabric);
  row.predicted.time = std::max(predicted.time, row.predicted.ideal);
  row.algorithm = row.predicted.ideal - row.fabric;
  row.protocol = row.predicted.time - row.predicted.ideal;
  row.unexplained = one.measured - row.predicted.time;
  return row;
}

}  // namespace

Seconds time_at(const Bound& bound, Bytes size) {
  return Seconds(bound.algbw ? static_cast<double>(size.count) / bound.algbw->bytes_per_second()
                             : 0);
}

std::optional<Bound> bound_if_switches_reduce(const Problem& problem, const Layout& layout,
                                              const Bound& plain) {
  if (problem.collective() != Collective::allreduce || layout.switches.empty()) return std::nullopt;
  Fabric reducing = problem.fabric();
  for (const NodeId node : layout.switches) reducing.let_reduce(node);
  Bound raised = compute_bound(
      Problem(reducing, problem.group(), Collective::allreduce).with_reducing_switches());
  if (plain.algbw && raised.algbw && *plain.algbw < *raised.algbw) return raised;
  return std::nullopt;
}

std::vector<TriageSection> triage(const Experiment& experiment, const Profile& profile) {
  std::vector<TriageSection> sections;
  for (const Case& one : experiment.cases) {
    const std::string title = title_of(one);
    auto section = std::ranges::find(sections, title, &TriageSection::title);
    if (section == sections.end()) {
      const auto like = std::ranges::find_if(sections, [&](const TriageSection& other) {
        const Case& first = *other.rows.front().one;
        return first.call.collective == one.call.collective && first.facts.root == one.facts.root;
      });
      TriageSection fresh{title};
      if (like == sections.end()) {
        add_bounds(fresh, experiment, one);
      } else {
        fresh.bound = like->bound;
        fresh.switch_bound = like->switch_bound;
      }
      section = sections.insert(sections.end(), std::move(fresh));
    }
    section->rows.push_back(row_of(*section, one, predict(experiment, one, profile)));
  }
  for (TriageSection& section : sections)
    section.diagnosis = diagnose(experiment, section, profile);
  return sections;
}

}  // namespace collsim
