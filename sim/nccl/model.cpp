// Times here are in us, and volumes in kB, so that a volume over a rate in GB/s is a time.
#include "sim/nccl/model.hpp"

#include <algorithm>
#include <cmath>

namespace collsim {
namespace {

const LinkCosts& tier_costs(const NcclCosts& costs, const Tier& tier) {
  return costs.classes.at(tier.link_class);
}

/// The load that an algorithm puts on one tier.
struct TierLoad {
  double volume = 0;  ///< kB, to be divided by the tier's rate
  double hops = 0;    ///< on the longest path
  double stages = 0;  ///< how many a chunk passes before the pipeline is full
};

struct TierLoads {
  TierLoad inside;
  TierLoad across;
  double steps = 0;   ///< messages that a sender starts one after another
  double copied = 0;  ///< kB of a rank's own block, copied while its links are idle
};

TierLoads ring_loads(const NcclLayout& layout, Collective collective, double size) {
  const double ranks = layout.ranks;
  const double crossings = layout.across ? std::min<double>(layout.boxes, ranks - 1) : 0;
  const double volume = size * bus_factor(collective, layout.ranks);
  if (is_rooted(collective)) {
    // nccl-tests starts each call as the previous one leaves the rank, which hides all but one hop.
    return {
        .inside = {volume * layout.share_inside(), layout.across ? 0.0 : 1.0, ranks - layout.boxes},
        .across = {volume, 1, layout.boxes - 1.0}};
  }
  const double passes = collective == Collective::allreduce ? 2 : 1;
  return {.inside = {volume * layout.share_inside(), passes * (ranks - 1 - crossings)},
          .across = {volume, passes * crossings},
          .steps = passes * (ranks - 1),
          .copied = size / ranks};
}

TierLoads tier_loads(const NcclLayout& layout, const NcclCall& call, NcclAlgorithm algorithm) {
  const double size = static_cast<double>(call.size.count) / 1e3;
  const double box = layout.box_ranks;
  const double depth = 2 * std::ceil(std::log2(layout.boxes));
  // In a double binary tree a box sends the buffer twice, or less with fewer than four boxes.
  const TierLoad tree_across{size * std::min(layout.boxes / 2.0, 2.0), depth, depth};
  switch (algorithm) {
    case NcclAlgorithm::ring:
      return ring_loads(layout, call.collective, size);
    case NcclAlgorithm::tree:
      return {{2 * size * (layout.across ? (box - 1) / box : 1), 2 * (box - 1), 2 * (box - 1)},
              tree_across};
    case NcclAlgorithm::pairs:
      return {
          .inside = {layout.inside ? size * layout.inside->rate / layout.inside->alltoall_rate : 0,
                     layout.across ? 0.0 : 1.0},
          .across = {layout.across ? size * layout.across->rate / layout.across->alltoall_rate : 0,
                     1},
          .copied = layout.across ? 0 : size / layout.ranks};
    default:  // a GPU sends the whole buffer to the switch, and then its own share of the result
      return {{size * (1 + (1 / box)), 0, 4}, tree_across};
  }
}

/// The time of one call under one method: launch + hops + transfer + pipeline.
class CostModel {
 public:
  CostModel(const NcclLayout& layout, const NcclCosts& costs, const NcclCall& call,
            NcclMethod method)
      : layout_(layout),
        costs_(costs),
        call_(call),
        method_(method),
        size_(static_cast<double>(call.size.count) / 1e3) {
    // NCCL opens one channel per fixed number of bytes, which depends on the protocol.
    const double ll_bytes =
        4.096 *
        (method.algorithm == NcclAlgorithm::tree || is_rooted(call.collective) ? 1 : layout.ranks);
    wanted_channels_ =
        size_ / std::array{ll_bytes, 5.12, 32.768}.at(static_cast<std::size_t>(method.protocol));
    double channel_limit = std::max({2 * ring_count(layout), 4, call.min_channels});
    if (call.max_channels > 0) channel_limit = std::min<double>(channel_limit, call.max_channels);
    channels_ = std::clamp(wanted_channels_, 1.0, channel_limit);
    // Chunks grow roughly as the square root of a channel's bytes, up to NCCL's buffer size.
    const double share = size_ / channels_;
    const double largest =
        std::array{32.768, 576.0, 524.288}.at(static_cast<std::size_t>(method.protocol));
    chunk_ = std::min({share, std::sqrt(share * 4.096), largest});
  }

  Prediction result() const {
    const TierLoads loads = tier_loads(layout_, call_, method_.algorithm);
    Prediction prediction{.method = method_, .channels = static_cast<int>(channels_)};
    double path = 0;
    double serial = 0;
    double transfer = 0;
    double ideal_transfer = 0;
    double ideal_path = 0;
    double pipeline = 0;
    double chunk_time = 0;
    double overlap = 0;
    for (const bool across : {false, true}) {
      const std::optional<Tier>& tier = across ? layout_.across : layout_.inside;
      if (!tier) continue;
      const TierLoad& load = across ? loads.across : loads.inside;
      const LinkCosts& link = tier_costs(costs_, *tier);
      const double rate = rate_of(*tier, link, across);
      path += load.hops * std::max(link.hop_under(method_.protocol), tier->latency);
      if (method_.algorithm == NcclAlgorithm::pairs)
        path +=
            link.per_peer * (across ? layout_.ranks - layout_.box_ranks : layout_.box_ranks - 1);
      if (across) serial = loads.steps * link.step_under(method_.protocol);
      prediction.network_bound = across && load.volume / rate >= transfer;
      transfer = std::max(transfer, load.volume / rate);
      chunk_time = std::max(chunk_time, chunk_ * channels_ / rate);
      pipeline += costs_.fill * load.stages * chunk_ * channels_ / rate;
      // A ring keeps several chunks in flight, but a tree has to wait for its last chunk.
      if (loads.steps > 0) overlap = link.overlap;
      ideal_transfer = std::max(ideal_transfer, load.volume / tier->rate);
      ideal_path += load.hops * tier->latency;
    }
    transfer += loads.copied / costs_.copy_rate;
    if (pipeline == 0)
      pipeline = costs_.drain * chunk_time * transfer / (transfer + (8 * chunk_time));
    const double hops = std::max(path, serial) * crowding();
    const double time = (launch() * crowding()) +
                        (hops * (1 - (overlap * transfer / (transfer + hops)))) + transfer +
                        pipeline;
    // A thread that drives several GPUs may enqueue calls more slowly than they finish.
    const double launches = method_.algorithm == NcclAlgorithm::pairs ? costs_.pairs_launches : 1;
    const double enqueue_time =
        call_.gpus_per_thread > 1 ? costs_.enqueue * call_.gpus_per_thread * launches : 0;
    prediction.time = Seconds(std::max(time, enqueue_time) * 1e-6);
    prediction.ideal = Seconds(std::max(ideal_transfer, ideal_path) * 1e-6);
    prediction.transfer = Seconds(transfer * 1e-6);
    return prediction;
  }

 private:
  double rate_of(const Tier& tier, const LinkCosts& link, bool across) const {
    double rate = tier.rate * link.efficiency;
    if (method_.algorithm == NcclAlgorithm::pairs) return rate * link.pairs_share;
    if (method_.uses_switch()) return rate * (across ? link.tree_share : costs_.nvls_efficiency);
    const bool tree = method_.algorithm == NcclAlgorithm::tree;
    rate = std::min(rate * (tree ? link.tree_share : 1), channels_ * costs_.channel_rate);
    if (method_.protocol == Protocol::ll) return std::min(rate / 2, link.ll_limit);
    if (method_.protocol == Protocol::simple) return rate;
    return std::min(rate * link.ll128_share, channels_ * costs_.ll128_channel_rate);
  }

  double launch() const {
    if (method_.uses_switch()) return costs_.nvls_latency / crowding();
    if (method_.algorithm == NcclAlgorithm::pairs) return costs_.launch * costs_.pairs_launches;
    return costs_.launch_under(method_.protocol);
  }

  /// The factor by which latencies grow as more threads have work, since a step ends with its
  /// slowest thread.
  double crowding() const {
    if (method_.protocol == Protocol::ll)
      return 1 + (costs_.ll_crowding * wanted_channels_ / (wanted_channels_ + 1));
    const double half_full = 80;
    return 1 + (costs_.crowding * size_ / (size_ + half_full));
  }

  const NcclLayout& layout_;
  const NcclCosts& costs_;
  const NcclCall& call_;
  NcclMethod method_;
  double size_;
  double wanted_channels_ = 0;
  double channels_ = 1;
  double chunk_ = 0;
};

}  // namespace

std::string to_string(NcclMethod method) {
  return to_string(method.algorithm) + "/" + to_string(method.protocol);
}

void add_default_classes(NcclCosts& costs, const NcclLayout& layout) {
  for (const std::optional<Tier>& tier : {layout.inside, layout.across}) {
    if (tier)
      costs.classes.emplace(tier->link_class, default_link_costs(tier->kind, layout.generation));
  }
}

Prediction predict(const NcclLayout& layout, const NcclCosts& costs, const NcclCall& call,
                   NcclMethod method) {
  if (layout.ranks > 1) return CostModel(layout, costs, call, method).result();
  const double copy = static_cast<double>(call.size.count) / 1e3 / costs.copy_rate;
  return {.method = method,
          .time = Seconds((costs.launch + copy) * 1e-6),
          .transfer = Seconds(copy * 1e-6)};
}

Prediction predict(const NcclLayout& layout, const NcclCosts& costs, const NcclCall& call,
                   const AllowedMethods& choices) {
  const std::vector<NcclMethod> methods = methods_for(layout, call, choices);
  if (!choices.fastest)
    return predict(layout, costs, call, nccl_preferred_method(layout, call, methods));
  Prediction best{.method = methods.front(), .time = Seconds::max()};
  for (const NcclMethod method : methods) {
    if (const Prediction one = predict(layout, costs, call, method); one.time < best.time)
      best = one;
  }
  return best;
}

}  // namespace collsim
