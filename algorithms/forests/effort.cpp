#include "algorithms/forests/effort.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace collsim::forests {
namespace {

constexpr TreeCount most_branches = TreeCount{1} << 24;  // about 1.2 GiB
/// Of a lone root's first batches, which are a matter of choice.
constexpr TreeCount most_chosen_branches = TreeCount{1} << 22;

Int128 branches_of(const Problem& problem, TreeCount trees_per_root) {
  return Int128{first_batches(problem, trees_per_root)} * (problem.ranks() - 1);
}

// A lone root's trees fill a link with nearly every branch, which ends the sheaf, and the next
// search reads all the ports of a switch again.
void require_time_for_one_root(const Problem& problem) {
  constexpr std::size_t most = std::size_t{1} << 26;
  std::size_t ports = 0;
  for (const NodeId node : problem.fabric().nodes().ids())
    ports = std::max(ports, problem.fabric().links_at(node, Direction::forward).size());
  if (!is_rooted(problem.collective()) || ports * problem.ranks() <= most) return;
  throw InputError(
      "trees from one root to {} ranks through a switch of {} ports would take too long; choose up "
      "to {} with --ranks, or one tree with --trees-per-root 1",
      problem.ranks(), ports, most / ports);
}

}  // namespace

Scale scale_of(const Problem& problem, TreeCount trees_per_root) {
  // The trees of a lone root get in each other's way, and are grown over and over.
  const Int128 work = branches_of(problem, trees_per_root) * problem.fabric().links().count() *
                      (is_rooted(problem.collective()) ? 16 : 1);

  return work <= (is_rooted(problem.collective()) ? 250'000'000 : 1'000'000'000) ? Scale::small
                                                                                 : Scale::large;
}

TreeCount first_batches(const Problem& problem, TreeCount trees_per_root) {
  if (!is_rooted(problem.collective())) return problem.ranks();
  const TreeCount others = problem.ranks() - 1;
  return std::min({trees_per_root, others, most_chosen_branches / others});
}

bool can_fan_out_fully(const Problem& problem) {
  return first_batches(problem, problem.ranks()) == problem.ranks() - 1;
}

TreeCount most_shapes(const Problem& problem) {
  return most_branches / (problem.ranks() - 1);
}

void require_room_for_shapes(const Problem& problem, TreeCount shapes) {
  const TreeCount branches = shapes * (problem.ranks() - 1);
  if (branches <= most_branches) return;
  const bool split = shapes > first_batches(problem, 1);
  throw InputError(
      "a forest on these {} ranks needs {}{} tree edges, and the limit is {}; {}", problem.ranks(),
      split ? "at least " : "", branches, most_branches,
      split ? "allow fewer trees, as with --trees-per-root 1"
            : "choose up to 4096 with --ranks, or ask `collsim bound` what forests reach");
}

// Under a limit on height, a dozen rates may be tried for each of seven numbers of trees. Paths
// that pass through ranks are laid by a search each.
void require_time_for(const Problem& problem, const ForestRequest& request, int least_height) {
  if (request.trees_per_root != 1) require_time_for_one_root(problem);
  if (!request.max_height) return;
  const TreeCount trees = request.trees_per_root.value_or(problem.ranks());
  const Int128 branches = branches_of(problem, trees) * (request.trees_per_root ? 1 : 7);
  if (*request.max_height < least_height &&
      branches * problem.fabric().links().count() > 4'000'000'000) {
    throw InputError(
        "trees of height {} must pass through other ranks, and laying {} such paths would take too "
        "long; raise --max-height to {}, or choose fewer ranks with --ranks",
        *request.max_height, branches, least_height);
  }
  if (!request.trees_per_root && branches > 32'000'000) {
    throw InputError(
        "finding the best number of trees of height {} on {} ranks would take too long; fix it, as "
        "with --trees-per-root 1",
        *request.max_height, problem.ranks());
  }
}

}  // namespace collsim::forests
