#include "validation/calibration/communicators.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <set>

#include "base/error.hpp"
#include "topologies/graph/clusters.hpp"

namespace collsim {
namespace {

/// Every node count up to this is named, and so is every GPU count up to this within one node.
constexpr int always_named = 8;

/// Returns the counts up to `total` that jobs are likely to use: its divisors, the powers of two,
/// and all up to `all_up_to`. The rest are left out, since the tuner scans its table at each call.
std::vector<int> likely_counts(int total, int all_up_to) {
  std::vector<int> counts;
  for (int count = 1; count <= total; ++count) {
    if (count <= all_up_to || total % count == 0 || std::has_single_bit<unsigned>(count))
      counts.push_back(count);
  }
  return counts;
}

/// Returns likely_counts and up to four others, evenly spread from the smallest to the largest.
std::vector<int> sampled_counts(int total, int all_up_to) {
  constexpr std::size_t samples = 4;
  std::vector<int> counts = likely_counts(total, all_up_to);
  std::vector<int> others;
  for (int count = 1; count <= total; ++count) {
    if (!std::ranges::binary_search(counts, count)) others.push_back(count);
  }
  for (std::size_t i = 0; i < samples && !others.empty(); ++i)
    counts.push_back(others[i * (others.size() - 1) / (samples - 1)]);
  const std::set distinct(counts.begin(), counts.end());
  return {distinct.begin(), distinct.end()};
}

/// Returns `gpus_per_node` GPUs from each of the first `nodes` boxes that have so many, or nothing
/// if too few do. A group within a node takes neighbours, as tensor parallelism does. A group
/// across nodes takes GPUs at a stride, one from each tensor-parallel group.
std::vector<int> members_of(const Parts& boxes, int nodes, int gpus_per_node) {
  std::vector<int> members;
  for (const std::vector<int>& box : boxes) {
    if (std::ssize(box) < gpus_per_node) continue;
    const std::size_t stride = nodes == 1 ? 1 : box.size() / gpus_per_node;
    for (int i = 0; i < gpus_per_node; ++i) members.push_back(box[i * stride]);
    if (std::ssize(members) == nodes * gpus_per_node) return members;
  }
  return {};
}

class CommunicatorFinder {
 public:
  CommunicatorFinder(const Fabric& fabric, const NcclLayout& first)
      : fabric_(fabric),
        boxes_(find_boxes(fabric, fabric.gpus())),
        gpus_(static_cast<int>(fabric.gpus().size())),
        largest_box_(static_cast<int>(
            std::ranges::max_element(boxes_, {}, &std::vector<int>::size)->size())) {
    add(first, layouts_.named);
  }

  CommunicatorLayouts find() && {
    add_named();
    add_unnamed();
    return std::move(layouts_);
  }

 private:
  void add_named() {
    for (const int nodes : likely_counts(static_cast<int>(boxes_.size()), always_named)) {
      for (const int gpus_per_node : likely_counts(largest_box_, nodes == 1 ? always_named : 0)) {
        if (nodes * gpus_per_node < gpus_) add(layout_of(nodes, gpus_per_node), layouts_.named);
      }
    }
    if (layouts_.named.front().ranks < gpus_)
      add(layout_of(Group::everyone(gpus_)), layouts_.named);
  }

  void add_unnamed() {
    for (const int gpus_per_node : sampled_counts(largest_box_, 0)) {
      const std::optional<NcclLayout> pair = layout_of(2, gpus_per_node);
      for (const int nodes :
           sampled_counts(static_cast<int>(boxes_.size()), max_nodes_with_own_wildcard)) {
        if (shapes_.contains({nodes, nodes * gpus_per_node})) continue;
        if (nodes == 1 || !pair || pair->boxes != 2) {
          add(layout_of(nodes, gpus_per_node), layouts_.unnamed);
        } else if (!members_of(boxes_, nodes, gpus_per_node).empty()) {
          // find_layout is slow on many nodes, so a sample takes the links of the first two.
          NcclLayout layout = *pair;
          layout.boxes = nodes;
          layout.ranks = nodes * gpus_per_node;
          add(std::move(layout), layouts_.unnamed);
        }
      }
    }
  }

  std::optional<NcclLayout> layout_of(int nodes, int gpus_per_node) const {
    const std::vector<int> members = members_of(boxes_, nodes, gpus_per_node);
    return members.size() > 1 ? layout_of(Group(members, gpus_)) : std::nullopt;
  }

  /// Returns nothing if the group's GPUs cannot reach each other, so that no job has it.
  std::optional<NcclLayout> layout_of(const Group& group) const {
    try {
      return find_layout(Problem(fabric_, group, Collective::allreduce));
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  /// Appends `layout` to `list` if its shape is new.
  void add(std::optional<NcclLayout> layout, std::vector<NcclLayout>& list) {
    if (layout && shapes_.emplace(layout->boxes, layout->ranks).second)
      list.push_back(*std::move(layout));
  }

  const Fabric& fabric_;
  Parts boxes_;
  int gpus_;
  int largest_box_;
  std::set<std::pair<int, int>> shapes_;  // nodes and ranks
  CommunicatorLayouts layouts_;
};

}  // namespace

CommunicatorLayouts find_communicators(const Fabric& fabric, const NcclLayout& first) {
  return CommunicatorFinder(fabric, first).find();
}

}  // namespace collsim
