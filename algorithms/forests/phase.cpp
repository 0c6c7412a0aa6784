#include "algorithms/forests/phase.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "algorithms/forests/editable_tree.hpp"
#include "algorithms/forests/flatten.hpp"
#include "algorithms/forests/height.hpp"
#include "algorithms/forests/packing.hpp"
#include "algorithms/forests/tree_rate.hpp"
#include "algorithms/forests/work_limits.hpp"

namespace collsim::forests {
namespace {

struct Candidate {
  Forest forest;
  Rate algbw;
  int height = forest.height();

  bool beats(const Candidate& other) const {
    return other.algbw < algbw || (algbw == other.algbw && height < other.height);
  }
};

void keep_best(std::optional<Candidate>& best, std::optional<Candidate> other) {
  if (other && (!best || other->beats(*best))) best = std::move(other);
}

class PhaseSearch {
 public:
  /// `least` is least_height(problem), or 0 if that has not been computed.
  PhaseSearch(const Problem& problem, Direction direction, int least)
      : problem_(problem),
        direction_(direction),
        bound_(phase_bound(problem, direction)),
        roots_(std::ssize(forest_roots(problem))),
        packer_(problem, direction),
        batch_packer_(packer_),
        least_height_(least) {}

  Rate limit() const { return bound_.algbw.value_or(Rate(0, 1)); }

  /// Returns a forest of few trees that reaches the bound, if one can be packed.
  std::optional<Candidate> pack_at_bound() {
    const Fabric& fabric = problem_.fabric();
    const Rate root_rate = limit().times(1, roots_);
    // Returns the fewest trees whose rate divides the bandwidth of each of `links`.
    const auto fewest_dividing = [&](const auto& links) {
      auto common = static_cast<std::int64_t>(root_rate.numerator());
      for (const LinkId link : links)
        common = std::gcd(common, fabric.link(link).bandwidth.bits_per_second);
      return static_cast<TreeCount>(root_rate.numerator() / common);
    };
    // The bottleneck's links must be filled exactly. Other links often have capacity to spare.
    const TreeCount fewest = fewest_dividing(bound_.cut.links);
    const TreeCount enough = fewest_dividing(fabric.links().ids());
    for (TreeCount count = fewest;;
         count = std::min(count + std::max(fewest, count / fewest / 4 * fewest), enough)) {
      std::optional<Candidate> found =
          pack_shallowest(count, root_rate.times(1, count), TreePacker::any_height);
      if (found)
        return roots_ == 1 ? with_more_trees(std::move(*found), root_rate) : std::move(*found);
      if (count == enough) return std::nullopt;
    }
  }

  /// Returns the best forest found with `count` trees a root, lowering the rate until they fit.
  Candidate pack_with_count(TreeCount count, int max_height, bool relay) {
    constexpr std::int64_t whole = 1 << 12;
    const Rate top = best_tree_rate(problem_, direction_, count, bound_).rate;
    const Scale scale = scale_of(problem_, count);
    // Height 1 is optimal if it fits.
    if (max_height == 1 && !relay && scale == Scale::large) {
      const Rate flat = height_one_tree_rate(problem_, count, batch_packer_.tracker(), top);
      if (auto forest = grow(count, flat, {GrowthMode::batch, 1}); forest && spans(*forest))
        return checked_candidate(std::move(*forest));
    }
    std::optional<Candidate> best =
        relay ? pack(count, top, max_height, true) : pack_shallowest(count, top, max_height);
    if (best && best->algbw == top.times(count * roots_)) return std::move(*best);
    if (relay) {  // every rate gives a forest, and the best may be at a middle rate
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
    if (scale == Scale::large)
      return std::move(*best);  // moving subtrees would cost more than all the rest
    Forest moved = best->forest;
    move_subtrees(problem_, moved, std::min(max_height, problem_.ranks()), relay);
    keep_best(best, Candidate{moved, checked_algbw(problem_, moved)});
    return std::move(*best);
  }

 private:
  /// Tries multiples of the tree count. A single root's trees are lower if there are enough of them
  /// for many ranks to share the fan-out.
  Candidate with_more_trees(Candidate best, const Rate& root_rate) {
    constexpr TreeCount max_count_to_multiply = TreeCount{1} << 32;
    const TreeCount count = best.forest.trees_per_root;
    const TreeCount others = problem_.ranks() - 1;
    for (const TreeCount times : {TreeCount{2}, TreeCount{4}, others}) {
      if (best.height <= 2 || count > max_count_to_multiply ||
          (times == others && !can_fan_out_fully(problem_)))
        break;
      const TreeCount more = times == others ? std::lcm(count, times) : count * times;
      std::optional<Candidate> other =
          pack_shallowest(more, root_rate.times(1, more), TreePacker::any_height, true);
      if (other && other->beats(best)) best = std::move(*other);
    }
    return best;
  }

  /// Returns a lower bound on the height of a forest at this rate whose paths pass through no rank.
  /// The bound is only tight enough to tell whether `height` is the least.
  int height_lower_bound(int height, TreeCount count, const Rate& tree_rate) {
    if (height > 2) {
      if (least_height_ == 0) least_height_ = least_height(problem_);
      if (least_height_ > 1) return least_height_;
    }
    return height > 1 && height_one_tree_rate(problem_, count, batch_packer_.tracker(), tree_rate) <
                             tree_rate
               ? 2
               : 1;
  }

  /// Returns the lowest forest of as many tries as the size allows. The height depends on the order
  /// in which the trees grow.
  std::optional<Candidate> pack_shallowest(TreeCount count, const Rate& tree_rate, int max_height,
                                           bool optional = false) {
    constexpr unsigned max_tries = 6;
    constexpr std::size_t max_branches_for_retries = 30'000;
    constexpr int any = TreePacker::any_height;
    const bool large = scale_of(problem_, count) == Scale::large;
    std::optional<Candidate> best =
        large ? pack_in_batches(count, tree_rate, optional) : pack_by_branch(count, tree_rate, any);
    for (unsigned order = 1;
         !large && best && order < max_tries && best->height > 2 &&
         order * best->forest.trees.size() * problem_.ranks() < max_branches_for_retries;
         ++order) {
      keep_best(best, pack_by_branch(count, tree_rate, any, order));
    }
    if (best && best->height > max_height) return std::nullopt;
    return best;
  }

  /// Makes one attempt at this rate.
  std::optional<Candidate> pack(TreeCount count, const Rate& tree_rate, int max_height,
                                bool relay = false) {
    const bool large = scale_of(problem_, count) == Scale::large;
    if (relay) {
      std::optional<Forest> forest = grow(
          count, tree_rate, {large ? GrowthMode::batch : GrowthMode::single_branch, max_height});
      if (!forest) return std::nullopt;
      move_subtrees(problem_, *forest, max_height, true);
      return checked_candidate(std::move(*forest));
    }
    if (max_height < height_lower_bound(2, count, tree_rate)) return std::nullopt;
    return large ? pack_shallowest(count, tree_rate, max_height)
                 : pack_by_branch(count, tree_rate, max_height);
  }

  std::optional<Candidate> pack_by_branch(TreeCount count, const Rate& tree_rate, int max_height,
                                          unsigned order = 0) {
    std::optional<Forest> forest = grow(count, tree_rate, {.order = order});
    if (!forest) return std::nullopt;
    Candidate found = flattened(std::move(*forest), tree_rate);
    if (found.height > max_height) return std::nullopt;
    return found;
  }

  /// Packs without re-entry, which is usually better. Then tries plain batches, giving up once
  /// those trees are as tall.
  std::optional<Candidate> pack_in_batches(TreeCount count, const Rate& tree_rate, bool optional) {
    std::optional<Forest> forest =
        grow(count, tree_rate, {.mode = GrowthMode::batch_without_reentry, .optional = optional});
    if (!forest) return std::nullopt;
    if (const int height = forest->height();
        height > height_lower_bound(height, count, tree_rate)) {
      std::optional<Forest> lower =
          grow(count, tree_rate,
               {.mode = GrowthMode::batch, .max_height = height - 1, .optional = true});
      if (lower && spans(*lower)) forest = std::move(lower);
    }
    return flattened(std::move(*forest), tree_rate);
  }

  TreeCapacities capacities_for(TreeCount count, const Rate& tree_rate) const {
    // A tree has too few branches to cross a link more often than this.
    const Int128 most = Int128{count} * roots_ * problem_.ranks();
    return capacities_at(problem_.fabric(), tree_rate,
                         static_cast<TreeCount>(std::min<Int128>(most, Int128{1} << 62)));
  }

  std::optional<Forest> grow(TreeCount count, const Rate& tree_rate,
                             const TreePacker::Attempt& attempt) {
    std::optional<std::vector<PartialTree>> partials =
        (attempt.mode == GrowthMode::single_branch ? packer_ : batch_packer_)
            .pack(count, capacities_for(count, tree_rate), attempt);
    if (!partials) return std::nullopt;
    Forest forest{direction_, count};
    for (PartialTree& partial : *partials) {
      const bool out_of_order =
          attempt.mode == GrowthMode::batch_without_reentry && !partial.avoids_reentry;
      forest.trees.push_back(out_of_order ? EditableTree(partial.tree).tree()
                                          : std::move(partial.tree));
    }
    return forest;
  }

  bool spans(const Forest& forest) const {
    return std::ranges::all_of(forest.trees, [&](const Tree& tree) {
      return std::ssize(tree.branches) == problem_.ranks() - 1;
    });
  }

  Candidate flattened(Forest forest, const Rate& tree_rate) {
    const TreeCount count = forest.trees_per_root;
    flatten(forest, capacities_for(count, tree_rate),
            height_lower_bound(forest.height(), count, tree_rate));
    return checked_candidate(std::move(forest));
  }

  /// Sorts the trees by root, and checks the forest to find its algbw.
  Candidate checked_candidate(Forest forest) const {
    std::multimap<Rank, Tree> by_root;
    for (Tree& tree : forest.trees) by_root.emplace(tree.root, std::move(tree));
    forest.trees.clear();
    for (auto& [root, tree] : by_root) forest.trees.push_back(std::move(tree));
    const Rate algbw = checked_algbw(problem_, forest);
    return {std::move(forest), algbw};
  }

  const Problem& problem_;
  Direction direction_;
  Bound bound_;
  TreeCount roots_;
  TreePacker packer_;
  // A second packer, since the cuts that a packer has found shape its trees.
  TreePacker batch_packer_;
  int least_height_;  // 0 until it is needed
};

Candidate search_tree_counts(const Problem& problem, PhaseSearch& phase,
                             const ForestRequest& request, bool relay) {
  const int max_height = request.max_height.value_or(TreePacker::any_height);

  if (request.trees_per_root)
    return phase.pack_with_count(*request.trees_per_root, max_height, relay);

  std::optional<Candidate> best = phase.pack_at_bound();
  if (best && best->height <= max_height) return std::move(*best);
  best = phase.pack_with_count(1, max_height, relay);
  std::set<TreeCount> counts{2, 3, 4, 6, 12, 60};
  if (is_rooted(problem.collective()) && can_fan_out_fully(problem))
    counts.insert(problem.ranks() - 1);
  for (const TreeCount count : counts) {
    if (best->algbw == phase.limit()) break;
    Candidate other = phase.pack_with_count(count, max_height, relay);
    if (other.beats(*best)) best = std::move(other);
  }
  return std::move(*best);
}

}  // namespace

PhaseForest best_forest(const Problem& problem, Direction direction, const ForestRequest& request) {
  require_shapes_fit(problem, initial_shapes(problem, 1));
  const int least = request.max_height ? least_height(problem) : 1;
  require_search_feasible(problem, request, least);
  PhaseSearch phase(problem, direction, request.max_height ? least : 0);
  Candidate best =
      search_tree_counts(problem, phase, request, request.max_height.value_or(least) < least);
  return {std::move(best.forest), best.algbw, phase.limit()};
}

}  // namespace collsim::forests
