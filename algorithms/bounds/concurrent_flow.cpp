#include "algorithms/bounds/concurrent_flow.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "algorithms/bounds/linear_program.hpp"

namespace collsim::bounds {
namespace {

bool is_small(const Problem& problem) {
  constexpr std::int64_t max_columns = 30'000;
  const Fabric& fabric = problem.fabric();
  return std::int64_t{problem.ranks()} * std::max(fabric.links().count(), fabric.nodes().count()) <=
         max_columns;
}

/// Returns the LP's unit of bandwidth: the narrowest link, in bytes a second.
double unit_of(const Fabric& fabric) {
  return std::ranges::min(fabric.links(), {}, &Link::bandwidth).bandwidth.bytes_per_second();
}

// The columns are the flow from each source rank on each link, and last the rate of a pair. The
// rows are each link's capacity, and then flow conservation for each source and node: a rank
// absorbs the pair rate, and other nodes absorb nothing.
LinearProgram program_of(const Problem& problem) {
  constexpr double infinite = std::numeric_limits<double>::max();
  const Fabric& fabric = problem.fabric();
  const int links = fabric.links().count();
  const int nodes = fabric.nodes().count();
  const auto row_of = [&](Rank source, NodeId node) {
    return links + (source.value * nodes) + node.value;
  };
  const double unit = unit_of(fabric);

  LinearProgram program;
  for (const Link& link : fabric.links())
    program.rows.push_back({-infinite, link.bandwidth.bytes_per_second() / unit});
  program.rows.resize(links + (problem.ranks() * nodes));
  LinearProgram::Column rate{{}, -1.0 * problem.ranks() * problem.ranks()};
  for (const Rank source : problem.nodes().ids()) {
    program.rows[row_of(source, problem.node(source))].lower = -infinite;
    for (const LinkId id : fabric.links().ids()) {
      const Link& link = fabric.link(id);
      program.columns.push_back(
          {{{id.value, 1}, {row_of(source, link.from), -1}, {row_of(source, link.to), 1}}});
    }
    for (const NodeId sink : problem.nodes()) {
      if (sink != problem.node(source)) rate.entries.push_back({row_of(source, sink), -1});
    }
  }
  program.columns.push_back(std::move(rate));
  return program;
}

double pair_rate_at(const Problem& problem, const Optimum& optimum) {
  return -optimum.cost / problem.ranks() / problem.ranks() * unit_of(problem.fabric());
}

}  // namespace

std::optional<ConcurrentFlow> solve_concurrent_flow(const Problem& problem) {
  const std::optional<Optimum> optimum =
      is_small(problem) ? solve(program_of(problem)) : std::nullopt;
  if (!optimum) return std::nullopt;
  ConcurrentFlow result{pair_rate_at(problem, *optimum), {}};
  for (const LinkId link : problem.fabric().links().ids())
    result.prices.add(std::abs(optimum->prices[link.value]));
  return result;
}

std::optional<double> symmetric_pair_rate(const Problem& problem) {
  if (!is_small(problem)) return std::nullopt;
  const LinearProgram whole = program_of(problem);
  const LinearProgram small = reduced_by_symmetry(whole);
  const std::optional<Optimum> optimum =
      2 * small.columns.size() <= whole.columns.size() ? solve(small) : std::nullopt;
  if (!optimum) return std::nullopt;
  return pair_rate_at(problem, *optimum);
}

}  // namespace collsim::bounds
