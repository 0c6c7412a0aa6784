// Hierarchical: each shard has an agent in every box, and only agents use the network, so a shard
// enters a box once. It goes from agent to agent round the ring of boxes, and each agent sends it
// straight to the rest of its box. With equal boxes, a shard's agents share a rail. Boxes may
// differ in size. Alltoall gathers inside each box, then sends one message along the rail to each
// other box.
//
// On a star (N ranks, size M, bandwidth B, latency a, one slice), where each rank is a box:
//   allgather, reducescatter   (N-1) (a + M/(N B))
//   allreduce                  twice that
//   alltoall                   a + (N-1) M/(N B)
// Where all are in one box, those four take the times of `direct`.
#include <numeric>

#include "algorithms/algorithm.hpp"
#include "algorithms/plan.hpp"
#include "topologies/clusters.hpp"

namespace collsim {
namespace {

class Boxes {
 public:
  explicit Boxes(const Problem& problem) : members_(find_boxes(problem.fabric(), problem.nodes())) {
    box_of_.resize(problem.ranks());
    rail_.resize(problem.ranks());
    for (int box = 0, rail = 0; box < count(); ++box) {
      for (const int rank : members_[box]) {
        box_of_[rank] = box;
        rail_[rank] = rail++;
      }
    }
  }

  int count() const { return static_cast<int>(members_.size()); }
  /// The box `hops` on from the rank's own.
  const std::vector<int>& box(int rank, int hops = 0) const {
    return members_[(box_of_[rank] + hops) % count()];
  }
  Rank agent(int rank, const std::vector<int>& in) const {
    return Rank(&in == &box(rank) ? rank : in[rail_[rank] % in.size()]);
  }

 private:
  Parts members_;
  std::vector<int> box_of_;
  std::vector<int> rail_;
};

/// Takes `chunk` from `owner` round `boxes`, and through each, to all but `holder`, who has it.
void spread(Plan& plan, const Boxes& boxes, int owner, int hops, Span chunk, Rank holder) {
  const StreamId across(0);
  const StreamId inside(1);
  const Rank agent = boxes.agent(owner, boxes.box(owner, hops));
  if (hops + 1 < boxes.count()) {
    plan.move(across, agent, boxes.agent(owner, boxes.box(owner, hops + 1)), {chunk});
  }
  for (const int peer : boxes.box(owner, hops)) {
    if (Rank(peer) != holder) plan.move(inside, agent, Rank(peer), {chunk});
  }
}

// In a broadcast, the shards are first dealt to the ranks of the root's box.
Plan spread_shards(const Shape& shape, const Boxes& boxes) {
  const bool rooted = is_rooted(shape.collective);
  std::vector<int> owners(shape.ranks);
  std::iota(owners.begin(), owners.end(), 0);
  if (rooted) owners = boxes.box(shape.root.value);
  const auto shards = static_cast<int>(owners.size());
  Plan plan(shards / shape.blocks());
  plan.stream();
  plan.stream();
  const StreamId deal = plan.stream();
  for (int i = 0; i < shards && rooted; ++i) plan.move(deal, shape.root, Rank(owners[i]), {{i}});
  for (int hops = 0; hops < boxes.count(); ++hops) {
    for (int i = 0; i < shards; ++i)
      spread(plan, boxes, owners[i], hops, {i}, rooted ? shape.root : Rank());
  }
  return plan;
}

Plan exchange(const Shape& shape, const Boxes& boxes) {
  Plan plan(1);
  const StreamId inside = plan.stream();
  const StreamId across = plan.stream();
  for (int hops = 1; hops <= boxes.count(); ++hops) {
    for (int to = 0; to < shape.ranks; ++to) {
      const std::vector<int>& senders = boxes.box(to, hops);
      const Rank agent = boxes.agent(to, senders);
      Spans bundle;
      for (const int from : senders) {
        bundle.push_back(alltoall_chunk(shape, Rank(from), Rank(to)));
        plan.move(inside, Rank(from), agent, {bundle.back()});
      }
      plan.move(across, agent, Rank(to), std::move(bundle));
    }
  }
  return plan;
}

Schedule build(const Problem& problem, const Settings& /*settings*/) {
  const Boxes boxes(problem);
  const auto plan = problem.collective() == Collective::alltoall ? exchange : spread_shards;
  return build_schedule(problem, plan(problem.shape(), boxes));
}

}  // namespace

Algorithm hierarchical_algorithm() {
  return {"hierarchical",
          "all pairs inside each box, and rings along the rails between boxes",
          {all_collectives.begin(), all_collectives.end()},
          {},
          build};
}

}  // namespace collsim
