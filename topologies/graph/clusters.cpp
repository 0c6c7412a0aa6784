#include "topologies/graph/clusters.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "topologies/graph/partition_hierarchy.hpp"

namespace collsim {

Parts parts_by_label(std::span<const int> labels) {
  Parts parts;
  std::unordered_map<int, std::size_t> part_of;
  for (int position = 0; const int label : labels) {
    const auto [entry, fresh] = part_of.emplace(label, parts.size());
    if (fresh) parts.emplace_back();
    parts[entry->second].push_back(position++);
  }
  return parts;
}

Parts parts_by_host(const Fabric& fabric, std::span<const NodeId> gpus) {
  std::unordered_map<std::string, int> first_of;
  std::vector<int> labels;
  for (const NodeId gpu : gpus) {
    const std::string& host = fabric.node(gpu).host;
    labels.push_back(host.empty() ? gpu.value : first_of.emplace(host, gpu.value).first->second);
  }
  return parts_by_label(labels);
}

Parts parts_by_neighbours(const Fabric& fabric, std::span<const NodeId> gpus) {
  std::map<std::set<NodeId>, int> first_of;
  std::vector<int> labels;
  for (const NodeId gpu : gpus) {
    std::set<NodeId> neighbours;
    for (const LinkId link : fabric.links_at(gpu, Direction::forward)) {
      neighbours.insert(fabric.link(link).to);
    }
    labels.push_back(first_of.emplace(std::move(neighbours), gpu.value).first->second);
  }
  return parts_by_label(labels);
}

Parts find_boxes(const Fabric& fabric, std::span<const NodeId> gpus) {
  if (std::ranges::none_of(gpus, [&](NodeId gpu) { return fabric.node(gpu).host.empty(); })) {
    return parts_by_host(fabric, gpus);
  }
  const PartitionHierarchy hierarchy(fabric, gpus);
  const std::vector<PartitionHierarchy::Level>& levels = hierarchy.levels();
  int best = 0;
  double widest_gap = 2;
  for (int i = 1; i + 1 < std::ssize(levels); ++i) {
    const double gap = levels[i].width.bytes_per_second() / levels[i + 1].width.bytes_per_second();
    if (gap >= widest_gap) {
      widest_gap = gap;
      best = i;
    }
  }
  return hierarchy.partition(best);
}

}  // namespace collsim
