#include "algorithms/bounds/link_lengths.hpp"

#include <algorithm>
#include <cmath>

#include "algorithms/bounds/cut_description.hpp"

namespace collsim::bounds {

WholeLengths::WholeLengths(const Fabric& fabric, IdVector<LinkId, double> given)
    : lengths(std::move(given)) {
  // This has all small divisors, so that simple ratios survive the rounding.
  constexpr double longest = 720'720.0 * 1024;
  const double most = std::ranges::max(lengths);
  for (const LinkId id : lengths.ids()) {
    lengths[id] = most > 0 ? std::round(lengths[id] / most * longest) : 0;
    offered += static_cast<Int128>(lengths[id]) * fabric.link(id).bandwidth.bits_per_second;
  }
}

Bound WholeLengths::bound(const Fabric& fabric, const Rate& rate, std::string reason) const {
  Cut cut;
  for (const LinkId id : lengths.ids()) {
    if (lengths[id] == 0) continue;
    cut.nodes.push_back(fabric.link(id).from);
    cut.links.push_back(id);
    cut.bandwidth += fabric.link(id).bandwidth;
  }
  std::ranges::sort(cut.nodes);
  cut.nodes.erase(std::ranges::unique(cut.nodes).begin(), cut.nodes.end());
  return {.algbw = rate,
          .cut = cut,
          .description = describe_link_set(fabric, cut),
          .reason = std::move(reason)};
}

}  // namespace collsim::bounds
