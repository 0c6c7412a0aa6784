// Tightens the bound of allreduce. Give each duplex link a length. For any t, take the parts into
// which ranks less than t apart fall: each element must pass between these p parts 2(p-1) times,
// and each such message covers t or more. Summed over t, that is twice the cheapest spanning tree,
// so
//   algbw <= (sum of bandwidth x length) / (2 x the length of that tree).
// The best lengths are the dual of packing trees, which an allreduce can run up and down. So with
// duplex links this bound is reached.
#include <cmath>
#include <set>

#include "algorithms/bounds/linear_program.hpp"
#include "algorithms/bounds/link_lengths.hpp"
#include "algorithms/bounds/methods.hpp"
#include "algorithms/forests/cheapest_tree.hpp"

namespace collsim::bounds {
namespace {

using Lengths = IdVector<LinkId, double>;

/// Solves the packing by column generation: the cheapest tree under the duals joins the program.
class TreeProgram {
 public:
  TreeProgram(const Problem& problem, double unit)
      : problem_(problem),
        fabric_(problem.fabric()),
        program_(capacities(unit)),
        best_(fabric_.links().size()) {
    for (const LinkId link : best_.ids()) best_[link] = 1 / capacities_[link.value];
  }

  /// Returns the rate of the best packing found, in units of the known bound, and leaves the
  /// lengths that prove the lowest limit in best().
  double solve() {
    constexpr int most_rounds = 400;
    least_ = limit_of(best_);
    double rate = 0;
    for (int round = 0; round < most_rounds; ++round) {
      const std::optional<Optimum> optimum = program_.solve();
      if (!optimum) break;
      rate = -optimum->cost;
      if (rate >= std::min(least_, 1.0) * (1 - (solver_tolerance / 10))) break;
      Lengths duals;
      for (const double price : optimum->prices) duals.add(std::abs(price));
      const std::size_t known = known_.size();
      // The duals swing from one vertex to another, so trees for a blend with the best do better.
      for (const double share : {0.1, 0.3, 0.6, 1.0}) offer(blend(duals, share));
      if (known_.size() == known) break;
    }
    return rate;
  }

  const Lengths& best() const { return best_; }

 private:
  const std::vector<double>& capacities(double unit) {
    for (const Link& link : fabric_.links())
      capacities_.push_back(link.bandwidth.bytes_per_second() / unit);
    return capacities_;
  }

  double offered(const Lengths& lengths) const {
    double total = 0;
    for (const LinkId link : lengths.ids())
      total +=
          link == forests::cable_of(fabric_, link) ? lengths[link] * capacities_[link.value] : 0;
    return total;
  }

  Lengths blend(Lengths duals, double share) const {
    const double scale = offered(duals) / offered(best_);
    for (const LinkId link : duals.ids())
      duals[link] = (share * duals[link]) + ((1 - share) * scale * best_[link]);
    return duals;
  }

  void offer(const Lengths& lengths) {
    if (const double limit = limit_of(lengths); limit < least_) {
      least_ = limit;
      best_ = lengths;
    }
  }

  /// Also adds the cheapest tree to the program.
  double limit_of(const Lengths& lengths) {
    root_ = problem_.shape().wrap(root_.value + 1);
    const std::vector<LinkId> cables =
        forests::cables_crossed(fabric_, forests::cheapest_tree(problem_, root_, [&](LinkId link) {
                                           return lengths[forests::cable_of(fabric_, link)];
                                         }).value_or(Tree{}));
    LinearProgram::Column column{{}, -1};
    double length = 0;
    for (const LinkId cable : cables) {
      if (column.entries.empty() || column.entries.back().row != cable.value)
        column.entries.push_back({cable.value, 0});
      ++column.entries.back().value;
      length += lengths[cable];
    }
    if (known_.insert(cables).second) program_.add(column);
    return length > 0 ? offered(lengths) / length : HUGE_VAL;
  }

  const Problem& problem_;
  const Fabric& fabric_;
  std::vector<double> capacities_;
  GrowingProgram program_;
  Lengths best_;
  double least_ = 0;
  std::set<std::vector<LinkId>> known_;
  Rank root_{0};
};

}  // namespace

Bound tightened_by_trees(const Problem& problem, Bound bound) {
  constexpr std::size_t most_links = 400;
  const Fabric& fabric = problem.fabric();
  if (bound.exact || !bound.algbw || problem.switches_reduce() ||
      fabric.links().size() > most_links || !is_duplex(fabric))
    return bound;
  const double unit = bound.algbw->bytes_per_second();
  TreeProgram program(problem, unit);
  const double reached = program.solve() * unit;
  Lengths both_ways = program.best();
  for (const LinkId link : both_ways.ids())
    both_ways[link] = both_ways[forests::cable_of(fabric, link)];
  const WholeLengths whole(fabric, std::move(both_ways));
  Int128 needed = 0;
  const auto length = [&](LinkId link) { return whole.lengths[link]; };
  for (const LinkId cable : forests::cables_crossed(
           fabric, forests::cheapest_tree(problem, Rank(0), length).value_or(Tree{})))
    needed += 2 * static_cast<Int128>(length(cable));
  double limit = unit;
  if (needed > 0 &&
      Rate(whole.offered, needed).bytes_per_second() < unit * (1 - solver_tolerance)) {
    bound = whole.bound(
        fabric, Rate(whole.offered, needed),
        "each element must go up and down a tree of these links, to be summed and shared");
    limit = Rate(whole.offered, needed).bytes_per_second();
  }
  bound.exact = reached >= limit * (1 - solver_tolerance);
  return bound;
}

}  // namespace collsim::bounds
