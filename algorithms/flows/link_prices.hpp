// Prices that rise steeply with a link's load, so that moving traffic to cheaper links lowers the
// load of the busiest. See "Balancing" in docs/algorithms.md.
#pragma once

#include <span>
#include <vector>

#include "topologies/routing/link_orbits.hpp"

namespace collsim {

/// Keeps the volume on each link, and lowers the sum of exp(sharpness x load / peak) over the
/// links. A load is a volume over a bandwidth. A list of links may name one several times.
class LinkPrices {
 public:
  /// With `orbits`, which must outlive this object, each link stands for its whole orbit.
  explicit LinkPrices(const Fabric& fabric, const LinkOrbits* orbits = nullptr);

  /// Takes the present peak load as the yardstick, and prices each link for a `chunk` of volume.
  void sharpen(double sharpness, double chunk);
  /// Makes a link cost this many hops while it is idle.
  void set_hops(LinkId link, double hops) { states_[first(link)].toll = hops * toll_; }

  double price(LinkId link) const { return states_[first(link)].price; }
  double cost(std::span<const LinkId> links) const;
  double load(LinkId link) const {
    return states_[first(link)].volume * states_[first(link)].slowness;
  }
  double peak() const;
  /// The sum of price x bandwidth. The cost of the cheapest routing over this is a load that some
  /// link must reach.
  double offered() const;

  void add(std::span<const LinkId> links, double volume);
  /// Moves as many chunks as pays, up to `most`, from one list of links to another. Returns how
  /// many.
  int shift(std::span<const LinkId> from, std::span<const LinkId> to, int most, double chunk);

 private:
  struct State {
    double slowness = 0;  ///< 1 / bandwidth
    double toll = 0;
    double volume = 0;
    double weight = 0;  ///< its term of the sum
    double markup = 1;  ///< of a whole chunk, over the price at the margin
    double price = 0;
    int change = 0;  ///< 0 between calls
  };

  LinkId first(LinkId link) const { return orbits_ != nullptr ? orbits_->first[link] : link; }
  void reprice(State& state) const;
  double added_cost(double volume) const;

  const LinkOrbits* orbits_;
  std::vector<LinkId> priced_;  // the first of each orbit
  IdVector<LinkId, State> states_;
  double toll_ = 0;
  double peak_ = 0;
  double steepness_ = 0;  // sharpness / peak
  std::vector<LinkId> changed_;
};

}  // namespace collsim
