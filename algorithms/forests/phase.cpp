#include "algorithms/forests/phase.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "algorithms/forests/effort.hpp"
#include "algorithms/forests/flatten.hpp"
#include "algorithms/forests/height.hpp"
#include "algorithms/forests/outline.hpp"
#include "algorithms/forests/packing.hpp"
#include "algorithms/forests/tree_rate.hpp"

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

class Phase {
 public:
  /// `least` is least_height(problem), or 0 if that has not been worked out.
  Phase(const Problem& problem, Direction direction, int least)
      : problem_(problem),
        direction_(direction),
        bound_(phase_bound(problem, direction)),
        roots_(std::ssize(forest_roots(problem))),
        packer_(problem, direction),
        sheaf_packer_(packer_),
        least_height_(least) {}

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
    const Scale scale = scale_of(problem_, count);
    if (max_height == 1 && !relay && scale == Scale::large) {  // nothing can beat this, if it fits
      const Rate flat = flat_tree_rate(problem_, count, sheaf_packer_.ledger(), top);
      if (auto forest = grow(count, flat, {Pace::sheaf, 1}); forest && spans(*forest))
        return checked(std::move(*forest));
    }
    std::optional<Candidate> best =
        relay ? pack(count, top, max_height, true) : pack_low(count, top, max_height);
    if (best && best->algbw == top.times(count * roots_)) return std::move(*best);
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
    if (scale == Scale::large)
      return std::move(*best);  // one pass would cost more than all the rest
    Forest moved = best->forest;
    rehang(problem_, moved, std::min(max_height, problem_.ranks()), relay);
    keep_best(best, Candidate{moved, checked_algbw(problem_, moved)});
    return std::move(*best);
  }

 private:
  /// One root's trees are lower if there are enough for many ranks to share the fanning out.
  Candidate fanned_out(Candidate best, const Rate& root_rate) {
    constexpr TreeCount most_to_multiply = TreeCount{1} << 32;
    const TreeCount count = best.forest.trees_per_root;
    const TreeCount others = problem_.ranks() - 1;
    for (const TreeCount times : {TreeCount{2}, TreeCount{4}, others}) {
      if (best.height <= 2 || count > most_to_multiply ||
          (times == others && !can_fan_out_fully(problem_)))
        break;
      const TreeCount more = times == others ? std::lcm(count, times) : count * times;
      std::optional<Candidate> other =
          pack_low(more, root_rate.times(1, more), TreePacker::any_height, true);
      if (other && other->beats(best)) best = std::move(*other);
    }
    return best;
  }

  /// No forest at this rate is lower, unless its paths pass through ranks. The answer need only be
  /// good enough to tell whether `height` is the least.
  int floor_under(int height, TreeCount count, const Rate& tree_rate) {
    if (height > 2) {
      if (least_height_ == 0) least_height_ = least_height(problem_);
      if (least_height_ > 1) return least_height_;
    }
    return height > 1 &&
                   flat_tree_rate(problem_, count, sheaf_packer_.ledger(), tree_rate) < tree_rate
               ? 2
               : 1;
  }

  /// The height varies with the way in which the trees grow, so a forest gets as many tries as it
  /// can afford.
  std::optional<Candidate> pack_low(TreeCount count, const Rate& tree_rate, int max_height,
                                    bool optional = false) {
    constexpr unsigned most_tries = 6;
    constexpr std::size_t most_branches_for_retries = 30'000;
    constexpr int any = TreePacker::any_height;
    const bool large = scale_of(problem_, count) == Scale::large;
    std::optional<Candidate> best =
        large ? pack_sheaves(count, tree_rate, optional) : pack_branches(count, tree_rate, any);
    for (unsigned order = 1;
         !large && best && order < most_tries && best->height > 2 &&
         order * best->forest.trees.size() * problem_.ranks() < most_branches_for_retries;
         ++order) {
      keep_best(best, pack_branches(count, tree_rate, any, order));
    }
    if (best && best->height > max_height) return std::nullopt;
    return best;
  }

  /// One try.
  std::optional<Candidate> pack(TreeCount count, const Rate& tree_rate, int max_height,
                                bool relay = false) {
    const bool large = scale_of(problem_, count) == Scale::large;
    if (relay) {
      std::optional<Forest> forest =
          grow(count, tree_rate, {large ? Pace::sheaf : Pace::branch, max_height});
      if (!forest) return std::nullopt;
      rehang(problem_, *forest, max_height, true);
      return checked(std::move(*forest));
    }
    if (max_height < floor_under(2, count, tree_rate)) return std::nullopt;
    return large ? pack_low(count, tree_rate, max_height)
                 : pack_branches(count, tree_rate, max_height);
  }

  std::optional<Candidate> pack_branches(TreeCount count, const Rate& tree_rate, int max_height,
                                         unsigned order = 0) {
    std::optional<Forest> forest = grow(count, tree_rate, {.order = order});
    if (!forest) return std::nullopt;
    Candidate found = flattened(std::move(*forest), tree_rate);
    if (found.height > max_height) return std::nullopt;
    return found;
  }

  /// Thrift is mostly better. The other pace is given up once it is as tall.
  std::optional<Candidate> pack_sheaves(TreeCount count, const Rate& tree_rate, bool optional) {
    std::optional<Forest> forest =
        grow(count, tree_rate, {.pace = Pace::thrifty_sheaf, .optional = optional});
    if (!forest) return std::nullopt;
    if (const int height = forest->height(); height > floor_under(height, count, tree_rate)) {
      std::optional<Forest> lower =
          grow(count, tree_rate, {.pace = Pace::sheaf, .max_height = height - 1, .optional = true});
      if (lower && spans(*lower)) forest = std::move(lower);
    }
    return flattened(std::move(*forest), tree_rate);
  }

  Room room_for(TreeCount count, const Rate& tree_rate) const {
    // A tree has too few branches to cross a link more often than this.
    const Int128 most = Int128{count} * roots_ * problem_.ranks();
    return room_at(problem_.fabric(), tree_rate,
                   static_cast<TreeCount>(std::min<Int128>(most, Int128{1} << 62)));
  }

  std::optional<Forest> grow(TreeCount count, const Rate& tree_rate,
                             const TreePacker::Attempt& attempt) {
    std::optional<std::vector<Batch>> batches =
        (attempt.pace == Pace::branch ? packer_ : sheaf_packer_)
            .pack(count, room_for(count, tree_rate), attempt);
    if (!batches) return std::nullopt;
    Forest forest{direction_, count};
    for (Batch& batch : *batches) {
      const bool out_of_order = attempt.pace == Pace::thrifty_sheaf && !batch.thrifty;
      forest.trees.push_back(out_of_order ? Outline(batch.tree).tree() : std::move(batch.tree));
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
    flatten(forest, room_for(count, tree_rate), floor_under(forest.height(), count, tree_rate));
    return checked(std::move(forest));
  }

  Candidate checked(Forest forest) const {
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
  TreePacker sheaf_packer_;  // apart, since what a packer has learnt shapes its trees
  int least_height_;         // 0 until it is needed
};

Candidate search(const Problem& problem, Phase& phase, const ForestRequest& request, bool relay) {
  const int max_height = request.max_height.value_or(TreePacker::any_height);

  if (request.trees_per_root) return phase.with(*request.trees_per_root, max_height, relay);

  std::optional<Candidate> best = phase.at_the_bound();
  if (best && best->height <= max_height) return std::move(*best);
  best = phase.with(1, max_height, relay);
  std::set<TreeCount> counts{2, 3, 4, 6, 12, 60};
  if (is_rooted(problem.collective()) && can_fan_out_fully(problem))
    counts.insert(problem.ranks() - 1);
  for (const TreeCount count : counts) {
    if (best->algbw == phase.limit()) break;
    Candidate other = phase.with(count, max_height, relay);
    if (other.beats(*best)) best = std::move(other);
  }
  return std::move(*best);
}

}  // namespace

PhaseForest best_forest(const Problem& problem, Direction direction, const ForestRequest& request) {
  require_room_for_shapes(problem, first_batches(problem, 1));
  const int least = request.max_height ? least_height(problem) : 1;
  require_time_for(problem, request, least);
  Phase phase(problem, direction, request.max_height ? least : 0);
  Candidate best = search(problem, phase, request, request.max_height.value_or(least) < least);
  return {std::move(best.forest), best.algbw, phase.limit()};
}

}  // namespace collsim::forests
