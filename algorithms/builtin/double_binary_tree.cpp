// Double binary tree: Sanders, Speck and Träff, "Two-tree algorithms for full bandwidth broadcast,
// reduction and scan", 2009, laid out as in NCCL. Two trees carry half the data each, and the inner
// nodes of one are leaves of the other. The nodes are boxes: on each channel a different GPU speaks
// for its box, so that all NICs work, and a chain runs from it through the box. Where there is only
// one box, the nodes are the ranks.
//
//      3                 4          the second tree is the first, one place on
//    1   5             2   6
//   0 2 4 6           1 3 5 0
//
// On a star (size M, bandwidth B, latency a, one slice), for full trees of height h:
//   allreduce, N = 2^(h+1) - 1       2 h (a + M/B)
//   broadcast, reduce, N = 2^(h+1)   (h+1) (a + M/B), as the root feeds both trees
#include <algorithm>
#include <bit>

#include "algorithms/algorithm.hpp"
#include "algorithms/plan.hpp"
#include "algorithms/ring_layout.hpp"
#include "topologies/clusters.hpp"

namespace collsim {
namespace {

using Chain = std::vector<Rank>;

/// Hangs nodes `first` to `first + count - 1` below `parent` in order, with the even ones as
/// leaves.
void grow(Plan& plan, StreamId stream, const std::vector<Chain>& nodes, Rank parent, int first,
          int count) {
  if (count == 0) return;
  const int left = static_cast<int>(std::bit_floor(static_cast<unsigned>(count))) - 1;
  const Chain& chain = nodes[first + left];
  for (const Rank rank : chain) {
    if (parent.valid()) plan.move(stream, parent, rank, {{stream.value}});
    parent = rank;
  }
  grow(plan, stream, nodes, chain.front(), first, left);
  grow(plan, stream, nodes, chain.front(), first + left + 1, count - left - 1);
}

/// Each box in the order of `ring`, from this channel's speaker.
std::vector<Chain> chains_of(const Parts& boxes, const Ring& ring, int channel, int channels) {
  IdVector<Rank, int> position(ring.order.size());
  for (int i = 0; const Rank rank : ring.order) position[rank] = i++;
  std::vector<Chain> chains;
  for (const std::vector<int>& box : boxes) {
    Chain& chain = chains.emplace_back(box.begin(), box.end());
    const Rank speaker = chain[channel * box.size() / channels];
    std::ranges::sort(chain, {}, [&](Rank rank) { return position[rank]; });
    std::ranges::rotate(chain, std::ranges::find(chain, speaker));
  }
  return chains;
}

void add_trees(Plan& plan, const Shape& shape, std::vector<Chain> nodes) {
  Rank top;
  Chain home;  // in a broadcast the root's box stands above the trees, with the root first
  if (is_rooted(shape.collective)) {
    const auto holds_root = [&](const Chain& chain) {
      return std::ranges::count(chain, shape.root) > 0;
    };
    std::ranges::rotate(nodes, std::ranges::find_if(nodes, holds_root));
    home = nodes.front();
    nodes.erase(nodes.begin());
    top = home.front();
    std::ranges::rotate(home, std::ranges::find(home, shape.root));
  }
  for (int tree = 0; tree < 2; ++tree) {
    const StreamId stream = plan.stream();
    for (std::size_t i = 1; i < home.size(); ++i)
      plan.move(stream, home[i - 1], home[i], {{stream.value}});
    grow(plan, stream, nodes, top, 0, static_cast<int>(nodes.size()));
    if (!nodes.empty()) std::ranges::rotate(nodes, nodes.begin() + 1);
  }
}

Schedule build(const Problem& problem, const Settings& settings) {
  const Parts boxes = find_boxes(problem.fabric(), problem.nodes());
  const bool chained = boxes.size() > 1 && std::ssize(boxes) < problem.ranks();
  const std::vector<Ring> rings = lay_rings(problem, settings.at("channels"));
  const auto channels = static_cast<int>(rings.size());
  Plan plan(2 * channels);
  for (int channel = 0; channel < channels; ++channel) {
    std::vector<Chain> alone;
    for (const Rank rank : rings[channel].order) alone.push_back({rank});
    add_trees(plan, problem.shape(),
              chained ? chains_of(boxes, rings[channel], channel, channels) : alone);
  }
  Schedule schedule = build_schedule(problem, plan);
  schedule.choices["channels"] = channels;
  return schedule;
}

}  // namespace

Algorithm double_binary_tree_algorithm() {
  using enum Collective;
  return {"double-binary-tree",
          "two complementary trees across the boxes, and chains inside them",
          {allreduce, broadcast, reduce},
          {{"channels", automatic, 1, 128, "pairs of trees; auto takes as many as `ring` does"}},
          build};
}

}  // namespace collsim
