#include "algorithms/bounds/concurrent_flow.hpp"

#include <Clp_C_Interface.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>

namespace collsim::bounds {

// Columns: the flow from each source rank on each link, and last the rate of a pair. Rows: each
// link's capacity, then for each source and node, what it keeps: the rate if a rank, else nothing.
std::optional<ConcurrentFlow> solve_concurrent_flow(const Problem& problem) {
  constexpr std::int64_t most_columns = 30'000;
  constexpr int most_iterations = 60'000;
  constexpr double infinite = std::numeric_limits<double>::max();
  const Fabric& fabric = problem.fabric();
  const int links = fabric.links().count();
  const int nodes = fabric.nodes().count();
  if (std::int64_t{problem.ranks()} * std::max(links, nodes) > most_columns) return std::nullopt;
  const auto row_of = [&](Rank source, NodeId node) {
    return links + (source.value * nodes) + node.value;
  };
  const double unit =
      std::ranges::min(fabric.links(), {}, &Link::bandwidth).bandwidth.bytes_per_second();

  std::vector<double> lower(links + (problem.ranks() * nodes), 0);
  std::vector<double> upper(lower.size(), 0);
  std::vector<CoinBigIndex> starts{0};
  std::vector<int> rows;
  std::vector<double> values;
  for (const Rank source : problem.nodes().ids()) {
    lower[row_of(source, problem.node(source))] = -infinite;
    for (const LinkId id : fabric.links().ids()) {
      const Link& link = fabric.link(id);
      upper[id.value] = link.bandwidth.bytes_per_second() / unit;
      lower[id.value] = -infinite;
      rows.insert(rows.end(), {id.value, row_of(source, link.from), row_of(source, link.to)});
      values.insert(values.end(), {1, -1, 1});
      starts.push_back(static_cast<CoinBigIndex>(rows.size()));
    }
  }
  for (const Rank source : problem.nodes().ids()) {
    for (const NodeId sink : problem.nodes()) {
      if (sink == problem.node(source)) continue;
      rows.push_back(row_of(source, sink));
      values.push_back(-1);
    }
  }
  starts.push_back(static_cast<CoinBigIndex>(rows.size()));
  const int rate_column = problem.ranks() * links;
  std::vector<double> objective(rate_column + 1, 0);
  objective.back() = -problem.ranks() * problem.ranks();

  const std::unique_ptr<Clp_Simplex, void (*)(Clp_Simplex*)> model(Clp_newModel(), Clp_deleteModel);
  Clp_setLogLevel(model.get(), 0);
  Clp_loadProblem(model.get(), rate_column + 1, static_cast<int>(lower.size()), starts.data(),
                  rows.data(), values.data(), nullptr, nullptr, objective.data(), lower.data(),
                  upper.data());
  Clp_setMaximumIterations(model.get(), most_iterations);
  Clp_primal(model.get(), 0);
  if (Clp_isProvenOptimal(model.get()) == 0) return std::nullopt;

  ConcurrentFlow result;
  result.pair_rate = Clp_getColSolution(model.get())[rate_column] * unit;
  for (int link = 0; link < links; ++link)
    result.prices.add(std::abs(Clp_getRowPrice(model.get())[link]));
  return result;
}

}  // namespace collsim::bounds
