#include "validation/calibration/communicators.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "base/error.hpp"
#include "topologies/graph/clusters.hpp"

namespace collsim {
namespace {

/// Degrees of parallelism divide the whole, or are powers of two. Not every count is taken, since
/// NCCL's tuner reads its table from the top at each call.
std::vector<int> likely_counts(int whole, int all_up_to) {
  std::vector<int> counts;
  for (int count = 1; count <= whole; ++count) {
    if (count <= all_up_to || whole % count == 0 || std::has_single_bit<unsigned>(count))
      counts.push_back(count);
  }
  return counts;
}

/// A group within a node is of neighbours, as in tensor parallelism. The groups across nodes then
/// take one GPU from each of those. Empty if too few boxes have so many GPUs.
std::vector<int> members_of(const Parts& boxes, int nodes, int each) {
  std::vector<int> members;
  for (const std::vector<int>& box : boxes) {
    if (std::ssize(box) < each) continue;
    const std::size_t stride = nodes == 1 ? 1 : box.size() / each;
    for (int i = 0; i < each; ++i) members.push_back(box[i * stride]);
    if (std::ssize(members) == nodes * each) return members;
  }
  return {};
}

}  // namespace

std::vector<Layout> other_communicators(const Fabric& fabric, const Layout& known) {
  constexpr int few = 8;
  const auto gpus = static_cast<int>(fabric.gpus().size());
  const Parts boxes = find_boxes(fabric, fabric.gpus());
  const auto fullest =
      static_cast<int>(std::ranges::max_element(boxes, {}, &std::vector<int>::size)->size());
  std::vector<Layout> layouts;
  std::set<std::pair<int, int>> shapes{{known.boxes, known.ranks}};
  const auto add = [&](const Group& group) {
    try {
      Layout layout = find_layout(Problem(fabric, group, Collective::allreduce));
      if (shapes.emplace(layout.boxes, layout.ranks).second) layouts.push_back(std::move(layout));
    } catch (const InputError&) {
      return;  // these GPUs cannot reach each other, so no job has them
    }
  };
  for (const int nodes : likely_counts(static_cast<int>(boxes.size()), few)) {
    for (const int each : likely_counts(fullest, nodes == 1 ? few : 0)) {
      const std::vector<int> members = members_of(boxes, nodes, each);
      if (members.size() > 1 && std::ssize(members) < gpus) add(Group(members, gpus));
    }
  }
  if (known.ranks < gpus) add(Group::everyone(gpus));
  return layouts;
}

}  // namespace collsim
