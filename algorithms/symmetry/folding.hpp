// A symmetry by which the programs of a few ranks stand for those of all. See docs/model.md.
#pragma once

#include <utility>
#include <vector>

#include "algorithms/collective.hpp"
#include "topologies/routing/automorphisms.hpp"
#include "topologies/routing/link_orbits.hpp"

namespace collsim {

/// The ranks fall into copies of the first period(), which are called the originals. A copy's
/// number has digits, and moving by one copy adds its digits to those of a rank's own, without
/// carry. So one digit is a rotation, and digits of radix 2 are an exclusive or.
class Folding {
 public:
  /// `radices` start at the most significant digit, and their product divides `ranks`. `steps` has
  /// the automorphism that adds 1 to each digit; or nothing, if no path will be moved. Throws a
  /// RunError unless they commute, and each comes round with its digit.
  Folding(int ranks, std::vector<int> radices, const std::vector<LinkMap>& steps = {});

  int period() const { return period_; }
  int copies() const { return ranks_ / period_; }
  const std::vector<int>& radices() const { return radices_; }
  Rank original(Rank rank) const { return Rank(rank.value % period_); }
  int copy_of(Rank rank) const { return rank.value / period_; }
  /// The copy that undoes a move by `copy`.
  int inverse(int copy) const;

  Rank moved(Rank rank, int copy) const;
  Path moved(Path path, int copy) const;
  /// Moves an index into `per_rank` items for each rank, as a shard's chunks are.
  int moved_item(int index, int per_rank, int copy) const {
    return (moved(Rank(index / per_rank), copy).value * per_rank) + (index % per_rank);
  }
  /// Returns the ranks from `first` up to `end`, once moved, as such pairs in no order.
  std::vector<std::pair<int, int>> moved_range(int first, int end, int copy) const;

  const LinkOrbits& orbits() const { return orbits_; }

 private:
  /// The cycles of one digit's automorphism, one after another.
  struct Cycles {
    std::vector<LinkId> links;
    struct Place {
      int first = 0;
      int length = 0;
      int offset = 0;
    };
    IdVector<LinkId, Place> places;

    explicit Cycles(const LinkMap& step);
    LinkId after(LinkId link, int steps) const;
  };

  void find_orbits(const std::vector<LinkMap>& steps);

  int ranks_;
  int period_;
  std::vector<int> radices_;
  std::vector<Cycles> cycles_;
  LinkOrbits orbits_;
};

}  // namespace collsim
