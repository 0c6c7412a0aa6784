#include "algorithms/forests/synthesis.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "algorithms/bounds/cut_words.hpp"
#include "algorithms/bounds/methods.hpp"
#include "algorithms/forests/flatten.hpp"
#include "algorithms/forests/height.hpp"
#include "algorithms/forests/packing.hpp"
#include "algorithms/forests/tree_rate.hpp"
#include "topologies/error.hpp"
#include "topologies/text.hpp"

namespace collsim {
namespace {

using namespace forests;

struct Candidate {
  Forest forest;
  Rate algbw;

  bool beats(const Candidate& other) const {
    return other.algbw < algbw || (algbw == other.algbw && forest.height() < other.forest.height());
  }
};

void keep_best(std::optional<Candidate>& best, std::optional<Candidate> other) {
  if (other && (!best || other->beats(*best))) best = std::move(other);
}

/// The search for one phase's forest.
class Phase {
 public:
  Phase(const Problem& problem, Direction direction)
      : problem_(problem),
        direction_(direction),
        bound_(phase_bound(problem, direction)),
        roots_(std::ssize(forest_roots(problem))),
        packer_(problem, direction) {}

  Rate limit() const { return bound_.algbw.value_or(Rate(0, 1)); }

  /// The forest at the full rate of the bound, in few trees, if it can be had.
  std::optional<Candidate> at_the_bound() {
    const Fabric& fabric = problem_.fabric();

    const Rate root_rate = limit().times(1, roots_);
    // The fewest trees whose rate divides the bandwidth of each of `links`.
    const auto dividing = [&](const auto& links) {
      auto common = static_cast<std::int64_t>(root_rate.numerator());
      for (const LinkId link : links)
        common = std::gcd(common, fabric.link(link).bandwidth.bits_per_second);
      return static_cast<TreeCount>(root_rate.numerator() / common);
    };
    // The bottleneck must be filled to the brim. Other links often have enough to spare.
    const TreeCount fewest = dividing(bound_.cut.links);
    const TreeCount enough = dividing(fabric.links().ids());
    for (TreeCount count = fewest;;
         count = std::min(count + std::max(fewest, count / fewest / 4 * fewest), enough)) {
      std::optional<Candidate> found =
          pack_low(count, root_rate.times(1, count), TreePacker::any_height);
      if (found) return roots_ == 1 ? fanned_out(std::move(*found), root_rate) : std::move(*found);
      if (count == enough) return std::nullopt;
    }
  }

  /// The best that is found with this many trees, by lowering the rate until they fit.
  Candidate with(TreeCount count, int max_height, bool relay) {
    constexpr std::int64_t whole = 1 << 12;
    const Rate top = best_tree_rate(problem_, direction_, count, bound_).rate;
    std::optional<Candidate> best =
        relay ? pack(count, top, max_height, true) : pack_low(count, top, max_height);
    if (best && best->algbw == top.times(count * roots_)) return *best;
    if (relay) {  // every rate gives some forest, and the best is not always at an end
      for (std::int64_t share = whole / 4; share >= whole / 16; share /= 4) {
        keep_best(best, pack(count, top.times(share, whole), max_height, true));
      }
    }
    Rate high = top;
    while (!best) {
      best = pack(count, high.times(1, 2), max_height, relay);
      if (!best) high = high.times(1, 2);
    }
    for (std::int64_t fits = whole / 2, fails = whole; !relay && fails - fits > 8;) {
      const std::int64_t share = (fits + fails) / 2;
      std::optional<Candidate> found = pack(count, high.times(share, whole), max_height);
      (found ? fits : fails) = share;
      keep_best(best, std::move(found));
    }
    Forest moved = best->forest;
    rehang(problem_, moved, std::min(max_height, problem_.ranks()), relay);
    keep_best(best, Candidate{moved, checked_algbw(problem_, moved)});
    return *best;
  }

 private:
  /// One root's trees are lower if there are enough for many ranks to share the fanning out.
  Candidate fanned_out(Candidate best, const Rate& root_rate) {
    constexpr TreeCount most_to_multiply = TreeCount{1} << 32;
    const TreeCount count = best.forest.trees_per_root;
    const TreeCount others = problem_.ranks() - 1;
    for (const TreeCount times : {TreeCount{2}, TreeCount{4}, others}) {
      if (best.forest.height() <= 2 || count > most_to_multiply) break;
      const TreeCount more = times == others ? std::lcm(count, times) : count * times;
      std::optional<Candidate> other =
          pack_low(more, root_rate.times(1, more), TreePacker::any_height);
      if (other && other->beats(best)) best = std::move(*other);
    }
    return best;
  }

  /// The height varies with the order in which the trees grow, so a small forest gets several
  /// tries.
  std::optional<Candidate> pack_low(TreeCount count, const Rate& tree_rate, int max_height) {
    constexpr unsigned most_tries = 6;
    constexpr std::size_t most_branches = 30'000;
    std::optional<Candidate> best = pack(count, tree_rate, TreePacker::any_height);
    for (unsigned order = 1; best && order < most_tries && best->forest.height() > 2 &&
                             order * best->forest.trees.size() * problem_.ranks() < most_branches;
         ++order) {
      keep_best(best, pack(count, tree_rate, TreePacker::any_height, false, order));
    }
    if (best && best->forest.height() > max_height) return std::nullopt;
    return best;
  }

  std::optional<Candidate> pack(TreeCount count, const Rate& tree_rate, int max_height,
                                bool relay = false, unsigned order = 0) {
    // A tree has too few branches to cross a link more often than this.
    const Int128 most = Int128{count} * roots_ * problem_.ranks();
    const Room room = room_at(problem_.fabric(), tree_rate,
                              static_cast<TreeCount>(std::min<Int128>(most, Int128{1} << 62)));
    std::optional<std::vector<Batch>> batches =
        packer_.pack(count, room, relay ? max_height : TreePacker::any_height, order);
    if (!batches) return std::nullopt;
    Forest forest{direction_, count};
    for (Batch& batch : *batches) {
      forest.trees.push_back(std::move(batch.tree));
    }
    if (relay) {
      rehang(problem_, forest, max_height, true);
    } else {
      flatten(forest, room);
    }
    if (forest.height() > max_height) return std::nullopt;
    std::multimap<Rank, Tree> by_root;
    for (Tree& tree : forest.trees) by_root.emplace(tree.root, std::move(tree));
    forest.trees.clear();
    for (auto& [root, tree] : by_root) forest.trees.push_back(std::move(tree));
    const Rate algbw = checked_algbw(problem_, forest);
    return Candidate{std::move(forest), algbw};
  }

  const Problem& problem_;
  Direction direction_;
  Bound bound_;
  TreeCount roots_;
  TreePacker packer_;
};

Candidate best_forest(const Problem& problem, Phase& phase, const ForestRequest& request) {
  const int max_height = request.max_height.value_or(TreePacker::any_height);
  const bool relay = request.max_height && max_height < least_height(problem);
  if (request.trees_per_root) return phase.with(*request.trees_per_root, max_height, relay);

  std::optional<Candidate> best = phase.at_the_bound();
  if (best && best->forest.height() <= max_height) return *best;
  best = phase.with(1, max_height, relay);
  std::set<TreeCount> counts{2, 3, 4, 6, 12, 60};
  if (is_rooted(problem.collective())) counts.insert(problem.ranks() - 1);
  for (const TreeCount count : counts) {
    if (best->algbw == phase.limit()) break;
    Candidate other = phase.with(count, max_height, relay);
    if (other.beats(*best)) best = std::move(other);
  }
  return *best;
}

/// The algbw of one phase in whole trees, and the cut that sets it.
std::pair<Rate, Cut> phase_with(const Problem& problem, Direction direction, TreeCount trees) {
  const TreeRate best = best_tree_rate(problem, direction, trees, phase_bound(problem, direction));
  return {best.rate.times(trees * std::ssize(forest_roots(problem))), best.cut};
}

Rate after(const std::optional<Rate>& before, const Rate& phase) {
  return before ? in_turn(*before, phase) : phase;
}

}  // namespace

int Synthesis::height() const {
  int tallest = 0;
  for (const Forest& forest : forests) tallest = std::max(tallest, forest.height());
  return tallest;
}

std::vector<Direction> forest_phases(Collective collective) {
  if (collective == Collective::alltoall) {
    throw InputError(
        "trees do not suit alltoall, where no two ranks get the same data; choose another "
        "collective");
  }
  if (collective == Collective::allreduce) return {Direction::backward, Direction::forward};
  return {is_reducing(collective) ? Direction::backward : Direction::forward};
}

Synthesis synthesise(const Problem& problem, const ForestRequest& request) {
  Synthesis result;
  for (const Direction direction : forest_phases(problem.collective())) {
    if (problem.ranks() == 1) {
      const TreeCount count = request.trees_per_root.value_or(1);
      result.forests.push_back({direction, count, {{Rank(0), count}}});
      continue;
    }
    Phase phase(problem, direction);
    Candidate best = best_forest(problem, phase, request);
    result.algbw = after(result.algbw, best.algbw);
    result.limit = after(result.limit, phase.limit());
    result.forests.push_back(std::move(best.forest));
  }
  return result;
}

Rate forest_rate(const Problem& problem, TreeCount trees_per_root) {
  std::optional<Rate> rate;
  for (const Direction direction : forest_phases(problem.collective())) {
    rate = after(rate, phase_with(problem, direction, trees_per_root).first);
  }
  return rate.value_or(Rate(0, 1));
}

Bound forest_bound(const Problem& problem, TreeCount trees_per_root) {
  const std::vector<Direction> phases = forest_phases(problem.collective());
  if (problem.ranks() == 1) return bounds::single_rank();
  // An allreduce overlaps its phases, so their times do not add up to a limit.
  Bound bound = phases.size() > 1 ? bounds::allreduce(problem) : Bound();
  std::optional<Rate> reached;
  for (const Direction direction : phases) {
    const auto [rate, cut] = phase_with(problem, direction, trees_per_root);
    reached = after(reached, rate);
    if (bound.algbw && *bound.algbw < rate) continue;
    bound = {.algbw = rate,
             .cut = cut,
             .description = bounds::describe_cut(problem, cut),
             .reason = fmt::format("with {} a root, each must cross there whole, on one link",
                                   counted(trees_per_root, "equal tree"))};
  }

  bound.exact = bound.algbw == reached;
  if (reached && !bound.exact) {
    bound.reason +=
        fmt::format("; the two phases in turn give {:.6g} GB/s", reached->gigabytes_per_second());
  }
  bounds::state_assumptions(problem, bound);
  bound.assumptions.emplace_back("the algorithm is a forest");
  return bound;
}

}  // namespace collsim
