#include "topologies/graph/partition_hierarchy.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <map>
#include <utility>

namespace collsim {
namespace {

using Ends = std::pair<NodeId, NodeId>;

/// Groups node pairs by bandwidth, widest first. Parallel links count as one link of their total
/// bandwidth.
std::map<Bandwidth, std::vector<Ends>, std::greater<>> ends_by_width(const Fabric& fabric) {
  std::map<Bandwidth, std::vector<Ends>, std::greater<>> result;
  IdVector<NodeId, Bandwidth> total(fabric.nodes().size());
  for (const NodeId from : fabric.nodes().ids()) {
    const std::vector<LinkId>& links = fabric.links_at(from, Direction::forward);
    for (const LinkId link : links) total[fabric.link(link).to] += fabric.link(link).bandwidth;
    for (const LinkId link : links) {
      const NodeId to = fabric.link(link).to;
      if (total[to] > Bandwidth{}) result[std::exchange(total[to], {})].emplace_back(from, to);
    }
  }
  return result;
}

/// The GPUs of a connected component, as a linked list. Lists are only concatenated, so every part
/// stays contiguous in the final order.
struct Component {
  int head = -1;
  int tail = -1;
  int size = 0;
  int first = -1;
  int part = -1;  ///< -1 if the component has grown at this bandwidth

  void append(const Component& other, std::vector<int>& next) {
    next[tail] = other.head;
    *this = {head, other.tail, size + other.size, std::min(first, other.first)};
  }
};

/// The connected components of a fabric, as its links are added one by one.
class Components {
 public:
  Components(const Fabric& fabric, std::span<const NodeId> gpus)
      : sets_(fabric.nodes().size()), components_(fabric.nodes().size()), next_(gpus.size(), -1) {
    for (int i = 0; i < std::ssize(gpus); ++i) {
      components_[gpus[i].value] = {i, i, 1, i};
      grown_.push_back(gpus[i].value);
    }
  }

  /// Merges the components of two nodes, and appends the parts that the merge absorbs to `ended`.
  void join(const Ends& ends, std::vector<int>& ended) {
    const std::size_t a = sets_.find_set(ends.first.value);
    const std::size_t b = sets_.find_set(ends.second.value);
    if (a == b) return;
    Component one = std::exchange(components_[a], {});
    Component other = std::exchange(components_[b], {});
    if (one.size < other.size) std::swap(one, other);
    if (other.size > 0) {
      for (const int part : {one.part, other.part}) {
        if (part >= 0) ended.push_back(part);
      }
      one.append(other, next_);
      grown_.push_back(a);
    }
    sets_.link(a, b);
    components_[sets_.find_set(a)] = one;
  }

  /// Returns the components that have grown since the last call, sorted by first GPU.
  std::vector<Component*> take_grown() {
    std::vector<Component*> grown;
    for (const std::size_t node : std::exchange(grown_, {}))
      grown.push_back(&components_[sets_.find_set(node)]);
    std::ranges::sort(grown, {}, &Component::first);
    grown.erase(std::ranges::unique(grown).begin(), grown.end());
    return grown;
  }

  std::vector<int> gpu_order() const {
    std::vector<int> order;
    for (const Component& component : components_) {
      for (int gpu = component.head; gpu >= 0; gpu = next_[gpu]) order.push_back(gpu);
    }
    return order;
  }

 private:
  boost::disjoint_sets_with_storage<> sets_;
  std::vector<Component> components_;
  std::vector<int> next_;
  std::vector<std::size_t> grown_;
};

}  // namespace

PartitionHierarchy::PartitionHierarchy(const Fabric& fabric, std::span<const NodeId> gpus) {
  Components components(fabric, gpus);
  const auto add_level = [&](Bandwidth width, std::vector<int> ended) {
    Level level{width, levels_.empty() ? 0 : levels_.back().size, {}, std::move(ended)};
    for (Component* component : components.take_grown()) {
      component->part = part_count();
      level.formed.push_back(component->part);
      parts_.push_back({component->head, component->size, component->first});
    }
    level.size += static_cast<int>(std::ssize(level.formed) - std::ssize(level.ended));
    levels_.push_back(std::move(level));
  };
  add_level(max_bandwidth, {});
  for (const auto& [width, pairs] : ends_by_width(fabric)) {
    if (levels_.back().size == 1) break;
    std::vector<int> ended;
    for (const Ends& ends : pairs) components.join(ends, ended);
    if (!ended.empty()) add_level(width, std::move(ended));
  }
  order_ = components.gpu_order();
  std::vector<int> place(order_.size());
  for (int i = 0; i < std::ssize(order_); ++i) place[order_[i]] = i;
  for (Part& part : parts_) part.start = place[part.start];
}

void PartitionHierarchy::add(const Parts& parts) {
  const auto count = static_cast<int>(levels_.size());
  for (int level = 0; level < count; ++level) {
    if (levels_[level].size == std::ssize(parts) && partition(level) == parts) return;
  }
  Level level{{}, static_cast<int>(parts.size()), {}, parts_at(count - 1)};
  for (const std::vector<int>& part : parts) {
    level.formed.push_back(part_count());
    parts_.push_back(
        {static_cast<int>(order_.size()), static_cast<int>(part.size()), part.front()});
    order_.insert(order_.end(), part.begin(), part.end());
  }
  levels_.push_back(std::move(level));
}

std::span<const int> PartitionHierarchy::members(int part) const {
  return std::span(order_).subspan(parts_[part].start, parts_[part].size);
}

std::vector<int> PartitionHierarchy::parts_at(int level) const {
  std::vector<int> by_first(levels_.front().size, -1);
  for (const Level& one : std::span(levels_).first(level + 1)) {
    for (const int part : one.ended) by_first[parts_[part].first] = -1;
    for (const int part : one.formed) by_first[parts_[part].first] = part;
  }
  std::erase(by_first, -1);
  return by_first;
}

std::vector<bool> PartitionHierarchy::parts_with_similar_parent() const {
  std::vector<bool> result(parts_.size(), false);
  for (const Level& level : levels_) {
    int largest = 0;
    for (const int part : level.formed) largest = std::max(largest, parts_[part].size);
    for (const int part : level.ended)
      result[part] = level.width > Bandwidth{} && 8 * largest < 9 * parts_[part].size;
  }
  return result;
}

Parts PartitionHierarchy::partition(int level) const {
  Parts parts;
  for (const int part : parts_at(level))
    std::ranges::sort(parts.emplace_back(members(part).begin(), members(part).end()));
  return parts;
}

}  // namespace collsim
