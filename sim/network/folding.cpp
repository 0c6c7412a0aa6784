// Colour refinement. Claims are alike if they cross resources that are alike, and resources are
// alike if they have the same room, and the same weight from each class of claims. Then a class of
// claims acts as one, on one resource for each class that has the room of all its members. It needs
// no symmetry of the fabric: one slow link just makes a few more classes.
#include "sim/network/folding.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "base/hashing.hpp"
#include "base/numbering.hpp"
#include "sim/network/solver.hpp"

namespace collsim::network {
namespace {

using Colour = std::uint64_t;
using Classes = Numbering<Colour, std::identity>;

class Folding {
 public:
  Folding(const Routes& routes, std::span<const int> places, Contest& contest) : contest_(contest) {
    constexpr int rounding_bits = 8;  // sums of the same rates differ with their order
    for (const Contest::Claim& claim : contest.claims) {
      for (const int resource : routes[claim.route]) crossed_.push(places[resource]);
      crossed_.close();
    }
    for (const Contest::Supply& supply : contest.supplies) {
      const auto room =
          (std::bit_cast<Colour>(supply.room) + (1U << (rounding_bits - 1U))) >> rounding_bits;
      colours_.push_back(mix(room, static_cast<Colour>(supply.weight)));
    }
  }

  /// False once there are over `most` classes of claims.
  bool refine(int most) {
    for (int known = 0;;) {
      Classes supplies;
      for (const Colour colour : colours_) supplies.number(colour);
      if (std::exchange(known, supplies.count()) == supplies.count()) return true;
      std::vector<Colour> next = colours_;
      Classes claims;
      class_of_.clear();
      for (int i = 0; i < crossed_.count(); ++i) {
        Colour sum = 0;
        for (const int supply : crossed_[i]) sum += colours_[supply];
        const Colour colour = mix(sum, 0);
        class_of_.push_back(claims.number(colour));
        if (claims.count() > most) return false;
        const auto weight = static_cast<Colour>(contest_.claims[i].weight);
        for (const int supply : crossed_[i]) next[supply] += colour * weight;
      }
      for (std::size_t i = 0; i < next.size(); ++i) colours_[i] = mix(next[i], 0);
    }
  }

  void solve() {
    Contest folded;
    Classes supplies;
    for (std::size_t i = 0; i < colours_.size(); ++i) {
      const int number = supplies.number(colours_[i]);
      if (number == std::ssize(folded.supplies)) folded.supplies.push_back({number, 0, 0});
      folded.supplies[number].room += contest_.supplies[i].room;
      folded.supplies[number].weight += contest_.supplies[i].weight;
    }
    Routes routes;
    for (int i = 0; i < crossed_.count(); ++i) {
      if (class_of_[i] == routes.count()) {
        for (const int supply : crossed_[i]) routes.push(supplies.number(colours_[supply]));
        folded.claims.push_back({routes.close(), 0});
      }
      folded.claims[class_of_[i]].weight += contest_.claims[i].weight;
    }
    Solver(routes).solve(folded);
    for (int i = 0; i < crossed_.count(); ++i)
      contest_.claims[i].level = folded.claims[class_of_[i]].level;
  }

  /// Levels are max-min fair if and only if they fit, and each is the highest on a full resource.
  bool is_fair() const {
    constexpr double rounding = 1e-10;
    std::vector<double> used(colours_.size());
    std::vector<double> highest(colours_.size());
    for (int i = 0; const Contest::Claim& claim : contest_.claims) {
      for (const int supply : crossed_[i++]) {
        used[supply] += claim.level * claim.weight;
        highest[supply] = std::max(highest[supply], claim.level);
      }
    }
    for (std::size_t i = 0; i < used.size(); ++i) {
      used[i] /= contest_.supplies[i].room;
      if (used[i] > 1 + rounding) return false;
    }
    for (int i = 0; const Contest::Claim& claim : contest_.claims) {
      const auto limits = [&](int supply) {
        return used[supply] > 1 - rounding && claim.level > highest[supply] * (1 - rounding);
      };
      if (std::ranges::none_of(crossed_[i++], limits)) return false;
    }
    return true;
  }

 private:
  Contest& contest_;
  FlatLists<int> crossed_;       // by each claim, as places among the supplies
  std::vector<Colour> colours_;  // of the supplies
  std::vector<int> class_of_;    // each claim
};

}  // namespace

bool solve_folded(const Routes& routes, std::span<const int> places, Contest& contest) {
  constexpr int worthwhile = 6;
  Folding folding(routes, places, contest);
  if (!folding.refine(static_cast<int>(contest.claims.size()) / worthwhile)) return false;
  folding.solve();
  return folding.is_fair();
}

}  // namespace collsim::network
