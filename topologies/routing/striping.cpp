#include "topologies/routing/striping.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/text.hpp"

namespace collsim {
namespace {

/// The hops from a GPU to a GPU through two tiers of NVSwitches.
constexpr int max_striped_hops = 4;

/// Concatenates the stripes of two consecutive segments, splitting stripes so that both segments
/// keep their shares.
std::vector<Stripe> concatenate_stripes(const std::vector<Stripe>& first,
                                        const std::vector<Stripe>& second) {
  constexpr double epsilon = 1e-12;
  std::vector<Stripe> result;
  auto next = second.begin();
  double next_left = next->share;
  for (const Stripe& stripe : first) {
    for (double left = stripe.share; left > epsilon;) {
      const bool last = next + 1 == second.end();
      Stripe& part = result.emplace_back(stripe.path, last ? left : std::min(left, next_left));
      part.path.insert(part.path.end(), next->path.begin(), next->path.end());
      left -= part.share;
      next_left -= part.share;
      if (!last && next_left <= epsilon) next_left = (++next)->share;
    }
  }
  return result;
}

}  // namespace

bool is_gpu_link_class(std::string_view name) {
  const std::string plain = lower(name);
  return plain.starts_with("nv") || plain.starts_with("xgmi");
}

bool Striping::stripes_over(const Link& link) const {
  if (!link.link_class.empty()) return is_gpu_link_class(link.link_class);
  const auto is_nvswitch = [&](NodeId node) {
    return lower(fabric_->node(node).id).find("nvsw") != std::string::npos;
  };
  return is_nvswitch(link.from) || is_nvswitch(link.to);
}

Striping::Striping(const Fabric& fabric) : fabric_(&fabric) {
  const auto has_choice = [&](NodeId node) {
    std::vector<NodeId> ends;  // all switches count as one end, being planes
    for (const LinkId id : fabric.links_at(node, Direction::forward)) {
      const Link& link = fabric.link(id);
      if (stripes_over(link))
        ends.push_back(fabric.node(link.to).kind == NodeKind::gpu ? link.to : NodeId());
    }
    std::ranges::sort(ends);
    return std::ranges::adjacent_find(ends) != ends.end();
  };
  bool found = false;
  for (const NodeId node : fabric.nodes().ids()) found = found || has_choice(node);
  if (!found) return;

  const IdVector<NodeId, NodeId> switches = lead_switches();
  std::map<std::tuple<NodeId, NodeId, Seconds, std::string_view>, LinkId> lead_links;
  const auto key = [&](const Link& link) {
    return std::tuple(switches[link.from], switches[link.to], link.latency,
                      std::string_view(link.link_class));
  };
  for (const LinkId id : fabric.links().ids()) {
    const Link& link = fabric.link(id);
    if (stripes_over(link) && switches[link.from] == link.from && switches[link.to] == link.to)
      lead_links.emplace(key(link), id);
  }
  pools_.resize(fabric.links().size());
  for (const LinkId id : fabric.links().ids()) {
    leads_.add(stripes_over(fabric.link(id)) ? lead_links.at(key(fabric.link(id))) : id);
    pools_[leads_[id]].push_back(id);
  }
}

// Maps each switch to the first equivalent switch. Two switches are equivalent if they have the
// same neighbours at proportional bandwidths.
IdVector<NodeId, NodeId> Striping::lead_switches() const {
  using Ports = std::map<std::tuple<Direction, NodeId, Seconds, std::string_view>, std::int64_t>;
  std::map<std::pair<bool, Ports>, NodeId> first_equivalent;
  IdVector<NodeId, NodeId> leads;
  for (const NodeId node : fabric_->nodes().ids()) {
    bool is_plane = fabric_->node(node).kind == NodeKind::network_switch;
    Ports ports;
    for (const Direction direction : {Direction::forward, Direction::backward}) {
      for (const LinkId id : fabric_->links_at(node, direction)) {
        const Link& link = fabric_->link(id);
        is_plane = is_plane && stripes_over(link);
        if (!is_plane) break;
        ports[{direction, fabric_->far_end(id, direction), link.latency, link.link_class}] +=
            link.bandwidth.bits_per_second;
      }
    }
    std::int64_t divisor = 0;
    for (const auto& [port, bits] : ports) divisor = std::gcd(divisor, bits);
    for (auto& [port, bits] : ports) bits /= std::max<std::int64_t>(divisor, 1);
    leads.add(
        is_plane
            ? first_equivalent.try_emplace({fabric_->node(node).reduces, ports}, node).first->second
            : node);
  }
  return leads;
}

Link Striping::pooled(LinkId link) const {
  Link result = fabric_->link(link);
  if (!any()) return result;
  result.bandwidth = {};
  for (const LinkId member : pools_[leads_[link]])
    result.bandwidth += fabric_->link(member).bandwidth;
  return result;
}

void Striping::add_paths(NodeId at, NodeId to, int hops, Path& start,
                         std::vector<Stripe>& found) const {
  // Look for the last hop among the GPU's few links, and not among the switch's many.
  for (const LinkId id : hops == 1 ? fabric_->links_at(to, Direction::backward)
                                   : fabric_->links_at(at, Direction::forward)) {
    const Link& link = fabric_->link(id);
    const bool returns = std::ranges::any_of(
        start, [&](LinkId earlier) { return fabric_->link(earlier).from == link.to; });
    if (link.from != at || leads_[id] != id || returns || !stripes_over(link)) continue;
    start.push_back(id);
    if (hops == 1) {
      found.push_back({start});
    } else if (fabric_->node(link.to).kind == NodeKind::network_switch) {
      add_paths(link.to, to, hops - 1, start, found);
    }
    start.pop_back();
  }
}

// Each path's share is proportional to what its narrowest link can give it, so that a lone transfer
// saturates every path.
const std::vector<Stripe>& Striping::stripes_between(NodeId from, NodeId to, int hops) const {
  const auto [entry, fresh] = known_stripes_.try_emplace({from, to, hops});
  std::vector<Stripe>& stripes = entry->second;
  if (!fresh) return stripes;
  Path start;
  add_paths(from, to, hops, start, stripes);
  std::map<LinkId, int> users;
  for (const Stripe& stripe : stripes) {
    for (const LinkId link : stripe.path) ++users[link];
  }
  double total = 0;
  for (Stripe& stripe : stripes) {
    stripe.share = std::numeric_limits<double>::max();
    for (const LinkId link : stripe.path) {
      stripe.share =
          std::min(stripe.share, pooled(link).bandwidth.bytes_per_second() / users[link]);
    }
    total += stripe.share;
  }
  for (Stripe& stripe : stripes) stripe.share /= total;
  return stripes;
}

std::vector<Stripe> Striping::stripes(const Path& path) const {
  if (!any()) return {{path}};
  const auto is_gpu = [&](NodeId node) { return fabric_->node(node).kind == NodeKind::gpu; };
  std::vector<Stripe> result{{}};
  for (auto first = path.begin(); first != path.end();) {
    auto end = first + 1;
    while (end != path.end() && !is_gpu(fabric_->link(*end).from)) ++end;
    const NodeId from = fabric_->link(*first).from;
    const NodeId to = fabric_->link(*(end - 1)).to;
    const bool striped =
        is_gpu(from) && is_gpu(to) && end - first <= max_striped_hops &&
        std::all_of(first, end, [&](LinkId link) { return stripes_over(fabric_->link(link)); });
    if (striped && !stripes_between(from, to, static_cast<int>(end - first)).empty()) {
      result =
          concatenate_stripes(result, stripes_between(from, to, static_cast<int>(end - first)));
    } else {
      for (Stripe& stripe : result)
        std::transform(first, end, std::back_inserter(stripe.path),
                       [&](LinkId link) { return leads_[link]; });
    }
    first = end;
  }
  return result;
}

std::vector<LinkShare> Striping::pool_shares(const Path& path) const {
  std::vector<LinkShare> shares;
  for (const Stripe& stripe : stripes(path)) {
    for (const LinkId link : stripe.path) {
      const auto known = std::ranges::find(shares, link, &LinkShare::link);
      if (known == shares.end()) {
        shares.push_back({link, stripe.share});
      } else {
        known->share += stripe.share;
      }
    }
  }
  return shares;
}

std::vector<LinkShare> Striping::link_shares(const Path& path) const {
  if (!any()) return pool_shares(path);
  std::vector<LinkShare> shares;
  for (const auto [lead, share] : pool_shares(path)) {
    const double whole = pooled(lead).bandwidth.bytes_per_second();
    for (const LinkId link : pools_[lead])
      shares.push_back({link, share * fabric_->link(link).bandwidth.bytes_per_second() / whole});
  }
  return shares;
}

}  // namespace collsim
