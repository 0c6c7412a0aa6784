#include "algorithms/bounds/tiers.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "algorithms/bounds/cluster_tree.hpp"

namespace collsim::bounds {
namespace {

using Cluster = ClusterTree::Cluster;
using Hops = IdVector<NodeId, int>;

/// Returns each node's hops from the nearest source, along links in either direction, or -1 if
/// there is no path.
Hops hops_from(const Fabric& fabric, std::vector<NodeId> sources) {
  Hops hops(fabric.nodes().size(), -1);
  for (const NodeId node : sources) hops[node] = 0;
  for (std::size_t next = 0; next < sources.size(); ++next) {
    const NodeId node = sources[next];
    for (const Direction direction : {Direction::forward, Direction::backward}) {
      for (const LinkId link : fabric.links_at(node, direction)) {
        const NodeId far = fabric.far_end(link, direction);
        if (hops[far] >= 0) continue;
        hops[far] = hops[node] + 1;
        sources.push_back(far);
      }
    }
  }
  return hops;
}

/// Returns the neighbours of `node` that lie `step` higher.
std::vector<NodeId> neighbours(const Fabric& fabric, const Hops& height, NodeId node, int step) {
  std::vector<NodeId> found;
  for (const LinkId link : fabric.links_at(node, Direction::forward)) {
    const NodeId far = fabric.link(link).to;
    if (height[far] == height[node] + step) found.push_back(far);
  }
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

/// Orders the links from the ranks upward. Within a tier, links on a triangle come first: they join
/// the routers of a dragonfly group, and the other links join the groups.
IdVector<LinkId, int> stages_by_height(const Fabric& fabric, const Hops& height) {
  constexpr std::ptrdiff_t max_peers_read = 64;
  IdVector<NodeId, std::vector<NodeId>> peers;
  for (const NodeId node : fabric.nodes().ids()) peers.add(neighbours(fabric, height, node, 0));
  IdVector<LinkId, int> stages(fabric.links().size());
  IdVector<NodeId, NodeId> peer_of(fabric.nodes().size());
  for (const NodeId node : fabric.nodes().ids()) {
    for (const NodeId peer : peers[node]) peer_of[peer] = node;
    for (const LinkId link : fabric.links_at(node, Direction::forward)) {
      const NodeId far = fabric.link(link).to;
      const auto read =
          std::span(peers[far]).first(std::min(std::ssize(peers[far]), max_peers_read));
      const bool late = height[far] == height[node] && std::ranges::none_of(read, [&](NodeId one) {
                          return peer_of[one] == node;
                        });
      stages[link] = (2 * (height[node] + height[far])) + (late ? 1 : 0);
    }
  }
  return stages;
}

/// Returns one tree by height, and three more. A host on a spine makes that spine as low as a leaf.
/// So each further tree grows inward toward one rank, which finds every branch of the network that
/// does not hold that rank, however deep the branch is.
std::vector<ClusterTree> cluster_trees(const Problem& problem, const Hops& height) {
  constexpr int centres = 3;
  const Fabric& fabric = problem.fabric();
  std::vector<ClusterTree> trees;
  trees.emplace_back(problem, stages_by_height(fabric, height));
  Hops from_chosen(fabric.nodes().size(), std::numeric_limits<int>::max());
  for (int count = 0; count < centres; ++count) {
    const NodeId farthest =
        std::ranges::max(problem.nodes(), {}, [&](NodeId node) { return from_chosen[node]; });
    const Hops hops = hops_from(fabric, {farthest});
    for (const NodeId node : problem.nodes())
      from_chosen[node] = std::min(from_chosen[node], hops[node]);
    IdVector<LinkId, int> stages;
    for (const Link& link : fabric.links()) stages.add(-hops[link.from] - hops[link.to]);
    trees.emplace_back(problem, stages);
  }
  return trees;
}

/// Adds the cluster whose known cut is the tightest, and every cluster whose parent is at least an
/// eighth larger. So a long chain of nested clusters adds few sets.
void add_clusters(const ClusterTree& tree, int ranks, Parts& sets) {
  const Cluster* tightest = nullptr;
  const auto width_per_pair = [&](const Cluster& cluster) {
    return cluster.width.bytes_per_second() / cluster.size / (ranks - cluster.size);
  };
  const auto add = [&](const Cluster& cluster) {
    sets.emplace_back(tree.members(cluster).begin(), tree.members(cluster).end());
  };
  for (const Cluster& cluster : tree.clusters()) {
    if (cluster.size == 1 || cluster.parent < 0) continue;
    if (8 * tree.clusters()[cluster.parent].size >= 9 * cluster.size) add(cluster);
    if (tightest == nullptr || width_per_pair(cluster) < width_per_pair(*tightest))
      tightest = &cluster;
  }
  if (tightest != nullptr) add(*tightest);
}

/// Returns the ranks below each switch, in lists that several switches may share. The total size of
/// the lists is limited, and the lowest switches come first.
Parts ranks_below_switches(const Problem& problem, const Hops& height) {
  const Fabric& fabric = problem.fabric();
  std::int64_t budget = (std::int64_t{32} * problem.ranks()) + (1 << 16);
  Parts lists;
  IdVector<NodeId, int> list_of(fabric.nodes().size(), -1);
  for (const Rank rank : problem.nodes().ids()) {
    list_of[problem.node(rank)] = rank.value;
    lists.push_back({rank.value});
  }
  std::vector<NodeId> upward;
  for (const NodeId node : fabric.nodes().ids()) {
    if (height[node] > 0) upward.push_back(node);
  }
  std::ranges::sort(upward, {}, [&](NodeId node) { return std::pair(height[node], node); });
  std::map<std::set<int>, int> made_from;
  for (const NodeId node : upward) {
    std::set<int> children;
    for (const NodeId child : neighbours(fabric, height, node, -1)) children.insert(list_of[child]);
    children.erase(-1);
    if (children.size() == 1) list_of[node] = *children.begin();
    if (children.size() <= 1) continue;
    const auto [entry, inserted] = made_from.emplace(children, lists.size());
    list_of[node] = entry->second;
    if (!inserted) continue;
    for (const int child : children) budget -= std::ssize(lists[child]);
    if (budget < 0) break;
    std::set<int> all;
    for (const int child : children) all.insert(lists[child].begin(), lists[child].end());
    lists.emplace_back(all.begin(), all.end());
  }
  lists.erase(lists.begin(), lists.begin() + problem.ranks());
  return lists;
}

/// Adds three sets for each switch: the ranks below it, the boxes with any of those ranks, and the
/// boxes with most of their ranks there. Clustering misses these sets, because a box that is cabled
/// to two leaves merges the leaves into one cluster.
void add_switches(const Problem& problem, const Hops& height, Parts& sets) {
  const Parts boxes = find_boxes(problem.fabric(), problem.nodes());
  std::vector<int> box_of(problem.ranks());
  for (int box = 0; box < std::ssize(boxes); ++box) {
    for (const int rank : boxes[box]) box_of[rank] = box;
  }
  std::set<std::vector<int>> unions;
  for (std::vector<int>& below : ranks_below_switches(problem, height)) {
    std::map<int, std::size_t> counts;
    for (const int rank : below) ++counts[box_of[rank]];
    std::vector<int> touched;
    std::vector<int> mostly;
    for (const auto& [box, count] : counts) {
      touched.push_back(box);
      if (2 * count > boxes[box].size()) mostly.push_back(box);
    }
    unions.insert({touched, mostly});
    // Skip a set with a small part of each box, such as a rail: its cut has the boxes' wide links.
    if (touched.size() == 1 || !mostly.empty()) sets.push_back(std::move(below));
  }
  for (const std::vector<int>& some : unions) {
    std::vector<int>& set = sets.emplace_back();
    for (const int box : some) std::ranges::copy(boxes[box], std::back_inserter(set));
  }
}

/// Adds the halves of a top tier that is a ring, a mesh or a torus. The ranks that are nearer to
/// one end of a link than to the other form a half, cut across that link's dimension.
void add_halves(const Problem& problem, const Hops& height, Parts& sets) {
  constexpr std::size_t max_peers = 12;
  const Fabric& fabric = problem.fabric();
  const NodeId top(std::ranges::max_element(height) - height.begin());
  const std::vector<NodeId> peers = neighbours(fabric, height, top, 0);
  if (peers.empty() || peers.size() > max_peers) return;
  const Hops here = hops_from(fabric, {top});
  for (const NodeId peer : peers) {
    const Hops there = hops_from(fabric, {peer});
    std::vector<int>& set = sets.emplace_back();
    for (const Rank rank : problem.nodes().ids()) {
      if (here[problem.node(rank)] < there[problem.node(rank)]) set.push_back(rank.value);
    }
  }
}

/// Returns the clusters that cover the ranks at least cost, if each costs its width less `reward`.
std::vector<int> cheapest_cover(const ClusterTree& tree, double reward) {
  const std::vector<Cluster>& clusters = tree.clusters();
  const auto count = static_cast<int>(clusters.size());
  std::vector<double> if_split(count, 0);
  std::vector<bool> whole(count);
  for (int index = 0; index < count; ++index) {
    const Cluster& cluster = clusters[index];
    if (cluster.parent < 0) continue;
    const double cost = cluster.width.bytes_per_second() - reward;
    whole[index] = cluster.size == 1 || cost < if_split[index];
    if_split[cluster.parent] += whole[index] ? cost : if_split[index];
  }
  std::vector<int> cover;
  for (int index = count - 1; index >= 0; --index) {
    const int parent = clusters[index].parent;
    if (parent >= 0 && whole[parent]) {
      whole[index] = true;
    } else if (whole[index]) {
      cover.push_back(index);
    }
  }
  return cover;
}

/// Minimises (sum of widths) / (parts - 1) by Newton's iteration, starting from single ranks.
Parts tightest_partition(const ClusterTree& tree, int ranks) {
  std::vector<int> best;
  for (double least = 1e30;;) {
    std::vector<int> cover = cheapest_cover(tree, least);
    double total = 0;
    for (const int index : cover) total += tree.clusters()[index].width.bytes_per_second();
    const double ratio = total / static_cast<double>(std::ssize(cover) - 1);
    if (cover.size() < 2 || ratio >= least) break;
    least = ratio;
    best = std::move(cover);
  }
  std::vector<int> labels(ranks, -1);
  for (const int index : best) {
    for (const int rank : tree.members(tree.clusters()[index])) labels[rank] = index;
  }
  return parts_by_label(labels);
}

}  // namespace

Parts tier_sets(const Problem& problem) {
  const Hops height = hops_from(problem.fabric(), problem.nodes());
  Parts sets;
  for (const ClusterTree& tree : cluster_trees(problem, height))
    add_clusters(tree, problem.ranks(), sets);
  add_switches(problem, height, sets);
  add_halves(problem, height, sets);
  std::erase_if(sets, [&](const std::vector<int>& set) {
    return set.empty() || std::ssize(set) == problem.ranks();
  });
  return sets;
}

std::vector<Parts> tier_partitions(const Problem& problem) {
  std::vector<Parts> partitions;
  for (const ClusterTree& tree :
       cluster_trees(problem, hops_from(problem.fabric(), problem.nodes())))
    partitions.push_back(tightest_partition(tree, problem.ranks()));
  return partitions;
}

}  // namespace collsim::bounds
