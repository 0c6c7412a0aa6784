// NCCL's choice of algorithm and protocol. NCCL minimises latency + size / bandwidth by its own
// constants, however fast the machine really is, so measured curves have steps. Placing the steps
// needs those constants: they are from NCCL 2.30.7, src/graph/tuning.cc.
#include <algorithm>
#include <cmath>

#include "sim/nccl/model.hpp"

namespace collsim {
namespace {

using ByProtocol = std::array<double, 3>;

double for_protocol(const ByProtocol& figures, Protocol protocol) {
  return figures.at(static_cast<std::size_t>(protocol));
}

/// Looks up a table by GPU generation, and then by the number of boxes: one, two, or more.
double for_layout(const std::array<std::array<double, 3>, 4>& figures, const NcclLayout& layout) {
  return figures.at(static_cast<std::size_t>(layout.generation)).at(std::min(layout.boxes, 3) - 1);
}

double tier_rate(const Tier& tier, const NcclLayout& layout) {
  return tier.rate * default_link_costs(tier.kind, layout.generation).efficiency;
}

/// The GB/s that NCCL expects from all its rings together.
double expected_rate(const NcclLayout& layout) {
  return std::min(layout.inside ? tier_rate(*layout.inside, layout) / layout.share_inside() : 1e9,
                  layout.across ? tier_rate(*layout.across, layout) : 1e9);
}

double ll_limit(const NcclLayout& layout) {
  if (layout.boxes == 1) return default_link_costs(LinkKind::gpu_link, layout.generation).ll_limit;
  return layout.boxes == 2 ? 39 : 20.4;
}

struct Estimate {
  double latency;  ///< us
  double algbw;    ///< GB/s
};

Estimate estimate_ring(const NcclLayout& layout, const NcclCall& call, Protocol protocol) {
  const bool pcie = layout.inside && layout.inside->kind != LinkKind::gpu_link;
  const double intra_latency =
      for_protocol(pcie ? ByProtocol{1, 2.5, 5.7} : ByProtocol{0.6, 1.9, 3.4}, protocol);
  const double inter_latency = for_protocol(
      layout.box_ranks == 1 ? ByProtocol{5, 8.5, 14} : ByProtocol{2.7, 4, 14}, protocol);
  const double passes = call.collective == Collective::allreduce ? 2 : 1;
  double latency = for_protocol({6.6, 14, 8.4}, protocol);
  if (is_rooted(call.collective)) {
    latency += layout.across ? inter_latency : intra_latency;
  } else {
    latency +=
        passes *
        (((layout.boxes - 1) * inter_latency) +
         ((layout.ranks - layout.boxes) * std::max(intra_latency, layout.across ? 1.0 : 0.0)));
  }
  if (protocol == Protocol::simple && layout.across && passes == 2)
    latency *= layout.generation == Generation::volta ? 1.9 : 1.4;
  const double rate = expected_rate(layout);
  const double ll128_limit =
      ring_count(layout) * (layout.generation >= Generation::hopper ? 36.7 : 20);
  const double busbw =
      for_protocol({std::min(rate / 2, ll_limit(layout)),
                    layout.generation == Generation::blackwell ? rate * 0.92
                                                               : std::min(rate * 0.92, ll128_limit),
                    rate},
                   protocol);
  return {latency, busbw / bus_factor(call.collective, layout.ranks)};
}

/// A piecewise-linear fit to NCCL's correction factors, which penalise trees at medium sizes.
double tree_correction(Protocol protocol, Bytes size) {
  using Corners = std::array<std::pair<double, double>, 5>;  // log2 of the size, and the factor
  constexpr std::array<Corners, 3> curves{
      {{{{9, 1}, {15, 0.7}, {18, 0.4}, {19, 0.4}, {25, 1}}},
       {{{10, 1}, {16, 0.6}, {21, 0.6}, {23, 0.9}, {27, 1}}},
       {{{12, 0.9}, {17, 0.5}, {20, 0.5}, {26, 0.8}, {29, 1}}}}};
  const Corners& corners = curves.at(static_cast<std::size_t>(protocol));
  const double x = std::floor(std::log2(static_cast<double>(size.count)));
  double factor = corners.front().second;
  for (std::size_t i = 1; i < corners.size(); ++i) {
    const auto [x0, y0] = corners.at(i - 1);
    const auto [x1, y1] = corners.at(i);
    if (x > x0) factor = std::lerp(y0, y1, std::min((x - x0) / (x1 - x0), 1.0));
  }
  return factor;
}

Estimate estimate_tree(const NcclLayout& layout, const NcclCall& call, Protocol protocol) {
  const bool pcie = layout.inside && layout.inside->kind != LinkKind::gpu_link;
  const double intra_latency =
      for_protocol(pcie ? ByProtocol{1, 1.9, 4} : ByProtocol{0.6, 1.25, 4}, protocol);
  const double depth = std::floor(std::log2(layout.boxes));
  const double latency = for_protocol({6.8, 14, 8.4}, protocol) +
                         (2 * (((layout.box_ranks - 1) * intra_latency) +
                               (depth * for_protocol({5, 8.5, 14}, protocol))));
  double rate = expected_rate(layout);
  if (layout.boxes == 2)
    rate = std::min(2 * rate, layout.inside ? tier_rate(*layout.inside, layout) : 1e9);
  const double rings = ring_count(layout);
  const double simple = std::min(
      rate * 0.92,
      rings * for_layout({{{26.5, 18.5, 10}, {24, 23.6, 17.8}, {38.7, 41.4, 36}, {70, 42.8, 24}}},
                         layout));
  const double ll128 = std::min(
      simple * (layout.across ? 0.9375 : 0.78),
      rings *
          for_layout({{{20, 20, 20}, {20, 20, 20}, {36.7, 36.7, 29}, {55.6, 31.67, 20}}}, layout));
  return {latency,
          for_protocol({std::min(simple / 3.8, ll_limit(layout)), ll128, simple}, protocol) / 2 *
              tree_correction(protocol, call.size)};
}

Estimate estimate_nvls(const NcclLayout& layout, const Tier& inside) {
  const double heads = layout.box_ranks;
  const double rate_each = std::min(tier_rate(inside, layout) / heads,
                                    layout.generation == Generation::blackwell ? 90.0 : 60.0);
  double busbw =
      2 * rate_each * (heads - 1) * default_nccl_costs(layout.generation).nvls_efficiency;
  if (layout.across)
    busbw = std::min(busbw, layout.across->rate * (layout.boxes == 2 ? 1.9 : 0.91));
  return {25 + (2 * std::floor(std::log2(layout.boxes)) * 20.9),
          busbw / bus_factor(Collective::allreduce, layout.ranks)};
}

/// NCCL's own estimate of the call's time, in us.
double estimated_time(const NcclLayout& layout, const NcclCall& call, NcclMethod method) {
  Estimate result = estimate_ring(layout, call, method.protocol);
  if (method.algorithm == NcclAlgorithm::tree)
    result = estimate_tree(layout, call, method.protocol);
  if (layout.inside && method.uses_switch()) result = estimate_nvls(layout, *layout.inside);
  return result.latency + (static_cast<double>(call.size.count) / 1e3 / result.algbw);
}

}  // namespace

int ring_count(const NcclLayout& layout) {
  constexpr std::array<double, 4> ring_inside{20, 20, 30, 45};
  constexpr std::array<double, 4> ring_across{12, 24, 48, 48};
  const double rate_each =
      (layout.across ? ring_across : ring_inside).at(static_cast<std::size_t>(layout.generation));
  const auto rings =
      static_cast<int>(std::min(std::ceil((expected_rate(layout) / rate_each) - 0.05), 16.0));
  return std::clamp(std::max(rings, layout.across ? layout.across->ports : 1), 1, 16);
}

std::vector<NcclMethod> methods_for(const NcclLayout& layout, const NcclCall& call,
                                    const AllowedMethods& choices) {
  using enum NcclAlgorithm;
  if (call.collective == Collective::alltoall) {
    constexpr std::uint64_t max_ll_bytes = 16 << 10;  // for each peer
    const bool small = call.size.count <= max_ll_bytes * layout.ranks && choices.protocols[0];
    return {{pairs, small ? Protocol::ll : Protocol::simple}};
  }
  const bool allreduce = call.collective == Collective::allreduce;
  // LL128 relies on atomic 128-byte stores, so over PCIe it is used only on request.
  const bool ll128_safe = !layout.inside || layout.inside->kind == LinkKind::gpu_link ||
                          !(choices.protocols[0] || choices.protocols[2]);
  std::vector<NcclMethod> methods;
  for (const Protocol protocol : all_protocols) {
    if (!choices.protocols.at(static_cast<std::size_t>(protocol)) ||
        (protocol == Protocol::ll128 && !ll128_safe))
      continue;
    methods.push_back({ring, protocol});
    if (allreduce) methods.push_back({tree, protocol});
    if (allreduce && protocol == Protocol::simple && layout.nvls && call.switch_can_reduce &&
        layout.box_ranks > 2)
      methods.push_back({layout.across ? nvls_tree : nvls, protocol});
  }
  if (methods.empty()) return {{ring, Protocol::simple}};
  const auto is_excluded = [&](NcclMethod method) {
    return !choices.algorithms.at(static_cast<std::size_t>(method.algorithm));
  };
  if (std::ranges::all_of(methods, is_excluded)) {
    std::erase_if(methods, [](NcclMethod method) { return method.algorithm != ring; });
  } else {
    std::erase_if(methods, is_excluded);
  }
  return methods;
}

NcclMethod nccl_preferred_method(const NcclLayout& layout, const NcclCall& call,
                                 const std::vector<NcclMethod>& methods) {
  if (methods.size() == 1 || layout.ranks == 1) return methods.front();
  return std::ranges::min(methods, {},
                          [&](NcclMethod method) { return estimated_time(layout, call, method); });
}

bool nccl_prefers_pat(const NcclLayout& layout, const NcclCall& call,
                      const std::vector<NcclMethod>& methods) {
  const bool has_pat =
      call.collective == Collective::allgather || call.collective == Collective::reducescatter;
  if (!has_pat || layout.box_ranks != 1) return false;
  const double latency = 8 + (4 * std::floor(std::log2(layout.boxes))) + (2.8 * layout.ranks);
  const double algbw = 0.75 * estimate_ring(layout, call, Protocol::simple).algbw;
  return latency + (static_cast<double>(call.size.count) / 1e3 / algbw) <
         estimated_time(layout, call, nccl_preferred_method(layout, call, methods));
}

}  // namespace collsim
