#include "algorithms/mscclpp/cluster_fit.hpp"

#include <algorithm>
#include <map>

#include "algorithms/msccl/gpu_limits.hpp"
#include "algorithms/mscclpp/routes.hpp"
#include "base/error.hpp"

namespace collsim::mscclpp {
namespace {

const std::string& host_of(const Problem& problem, Rank rank) {
  return problem.fabric().node(problem.node(rank)).host;
}

/// Counts the ranks on each named host. It is empty if all ranks are in one box.
std::map<std::string, int> ranks_on_networked_hosts(const Problem& problem) {
  const IdVector<Rank, int> boxes = boxes_of(problem);
  std::map<std::string, int> counts;
  if (std::ranges::count(boxes, boxes.front()) == problem.ranks()) return counts;
  for (const Rank rank : boxes.ids()) ++counts[host_of(problem, rank)];
  counts.erase("");
  return counts;
}

}  // namespace

void require_runtime_layout(const Problem& problem) {
  constexpr int max_nics = 8;
  const IdVector<Rank, int> boxes = boxes_of(problem);
  const auto size = static_cast<int>(std::ranges::count(boxes, boxes.front()));
  for (const Rank rank : boxes.ids()) {
    if (boxes[rank] != boxes[Rank(rank.value / size * size)] ||
        std::ranges::count(boxes, boxes[rank]) != size) {
      throw InputError(
          "MSCCL++ needs as many ranks in each box, and those of a box next to each other, but "
          "rank {} breaks that; choose other --ranks, or export XML with --format azure",
          rank.value);
    }
  }
  for (const auto& [host, ranks] : ranks_on_networked_hosts(problem)) {
    if (ranks > max_nics) {
      throw InputError(
          "across a network MSCCL++ takes at most {} ranks on a host, one for each NIC that it "
          "can name, and {} has {}; choose fewer --ranks, or export XML",
          max_nics, host, ranks);
    }
  }
}

void require_plan_fits(const Document& plan, const Problem& problem) {
  const IdVector<Rank, int> boxes = boxes_of(problem);
  for (const Rank rank : plan.gpus.ids()) {
    std::vector<Rank> peers = plan.gpus[rank].peers[ChannelType::memory];
    for (const RemoteBuffer& remote : plan.gpus[rank].remote_buffers) {
      if (remote.reachable_by[ChannelType::memory]) peers.push_back(remote.rank);
    }
    for (const Rank peer : peers) {
      if (boxes[peer] != boxes[rank] && !host_of(problem, rank).empty() &&
          !host_of(problem, peer).empty())
        throw InputError(
            "it has a memory channel between ranks {} and {}, which are in different boxes here",
            rank.value, peer.value);
    }
  }
  const msccl::ResidentBlockLimit sms = msccl::resident_block_limit(problem);
  if (!sms.gpu.empty() && plan.most_blocks() > sms.blocks * (max_threads / plan.threads)) {
    throw InputError(
        "its {} thread blocks of {} threads cannot all run at once on the {} SMs of {}, so it may "
        "hang",
        plan.most_blocks(), plan.threads, sms.blocks, sms.gpu);
  }
}

std::optional<std::string> nic_note(const Problem& problem) {
  for (const auto& [host, ranks] : ranks_on_networked_hosts(problem)) {
    const auto count = [&, name = host](NodeKind kind) {
      return std::ranges::count_if(problem.fabric().nodes(), [&](const Node& node) {
        return node.kind == kind && node.host == name;
      });
    };
    if (count(NodeKind::nic) == ranks && count(NodeKind::gpu) == ranks) continue;
    return "MSCCL++ gives the k-th rank of a host the k-th NIC, which does not suit " + host +
           "; list the nearest NIC of each rank in MSCCLPP_HCA_DEVICES";
  }
  return std::nullopt;
}

}  // namespace collsim::mscclpp
