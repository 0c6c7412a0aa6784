// Tree and star, after ruCCL. The ranks are ordered with the root first and the rest ascending, and
// position i has the parent (i-1)/arity. Arity 1 is a chain; in a star, every rank is a child of
// the root. A parent sends to all its children at once.
//
// On a star fabric (size M, bandwidth B, latency a), for a full tree of arity k and height h:
//   broadcast, reduce, one slice   h (a + k M/B), so a + (N-1) M/B for `star`
//   allreduce, one slice           twice that
//   broadcast in S slices          h a + (S+h-1) k M/(S B), while the slots cover the latency
#include <algorithm>

#include "algorithms/algorithm.hpp"
#include "algorithms/plan.hpp"

namespace collsim {
namespace {

Schedule build_tree(const Problem& problem, int arity) {
  const int root = problem.root().value;
  const auto rank_at = [&](int position) {
    if (position == 0) return Rank(root);
    return Rank(position <= root ? position - 1 : position);
  };
  Plan plan(1);
  const StreamId stream = plan.stream();
  for (int child = 1; child < problem.ranks(); ++child) {
    plan.move(stream, rank_at((child - 1) / arity), rank_at(child), {{0}});
  }
  return build_schedule(problem, plan);
}

}  // namespace

Algorithm tree_algorithm() {
  using enum Collective;
  return {"tree",
          "one tree in rank order, with the root on top",
          {allreduce, broadcast, reduce},
          {{"arity", 2, 1, 65'536, "children of a rank; 1 is a chain"}},
          [](const Problem& problem, const Settings& settings) {
            return build_tree(problem, settings.at("arity"));
          }};
}

Algorithm star_algorithm() {
  using enum Collective;
  return {"star",
          "every rank exchanges the whole buffer with the root",
          {allreduce, broadcast, reduce},
          {},
          [](const Problem& problem, const Settings& /*settings*/) {
            return build_tree(problem, problem.ranks());
          }};
}

}  // namespace collsim
