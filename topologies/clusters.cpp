#include "topologies/clusters.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <map>
#include <set>

namespace collsim {
namespace {

struct Level {
  Bandwidth width;  ///< at which these parts formed
  Parts parts;
};

std::vector<Level> levels_by_width(const Fabric& fabric, std::span<const NodeId> gpus) {
  std::map<std::pair<NodeId, NodeId>, Bandwidth> parallel;
  for (const Link& link : fabric.links()) parallel[{link.from, link.to}] += link.bandwidth;
  std::map<Bandwidth, std::vector<std::pair<NodeId, NodeId>>, std::greater<>> by_width;
  for (const auto& [ends, width] : parallel) by_width[width].push_back(ends);

  boost::disjoint_sets_with_storage<> joined(fabric.nodes().size());
  const auto parts_now = [&] {
    std::vector<int> labels;
    for (const NodeId gpu : gpus) labels.push_back(joined.find_set(gpu.value));
    return parts_by_label(labels);
  };
  std::vector<Level> levels{{max_bandwidth, parts_now()}};
  for (const auto& [width, pairs] : by_width) {
    if (levels.back().parts.size() == 1) break;
    for (const auto& [a, b] : pairs) joined.union_set(a.value, b.value);
    Parts parts = parts_now();
    if (parts.size() < levels.back().parts.size()) levels.push_back({width, std::move(parts)});
  }
  return levels;
}

}  // namespace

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

std::vector<Parts> parts_by_width(const Fabric& fabric, std::span<const NodeId> gpus) {
  std::vector<Parts> result;
  for (Level& level : levels_by_width(fabric, gpus)) result.push_back(std::move(level.parts));
  return result;
}

Parts find_boxes(const Fabric& fabric, std::span<const NodeId> gpus) {
  if (std::ranges::none_of(gpus, [&](NodeId gpu) { return fabric.node(gpu).host.empty(); })) {
    return parts_by_host(fabric, gpus);
  }
  const std::vector<Level> levels = levels_by_width(fabric, gpus);
  std::size_t best = 0;
  double widest_gap = 2;
  for (std::size_t i = 1; i + 1 < levels.size(); ++i) {
    const double gap = levels[i].width.bytes_per_second() / levels[i + 1].width.bytes_per_second();
    if (gap >= widest_gap) {
      widest_gap = gap;
      best = i;
    }
  }
  return levels[best].parts;
}

}  // namespace collsim
