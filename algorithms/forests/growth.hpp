// All trees grow together, a level at a time and in turns, so that none takes the links that
// another needs to stay shallow. A branch is a whole path through the switches.
#pragma once

#include <cstdint>

#include "algorithms/forests/cut_ledger.hpp"
#include "topologies/graph/path_finder.hpp"

namespace collsim::forests {

/// What a batch takes in a turn.
enum class Pace : std::uint8_t {
  branch,  ///< the roomiest branch, at the cost of a search for each
  sheaf,   ///< many branches from one search
  /// A sheaf that enters no scarce set twice, which leaves their slack to trees that cannot do
  /// without. It counts no levels, so it takes no limit on height.
  thrifty_sheaf,
};

struct Grove {
  Room room;
  std::vector<Batch> batches;
  int depth = 1;      ///< of the ranks that are being added
  int most_uses = 1;  ///< of a shared link by one sheaf

  bool complete() const;
  bool stuck() const;
};

class Growth {
 public:
  Growth(const Problem& problem, Direction direction, CutLedger& ledger, Pace pace, Grove start);

  /// Gives each batch a turn. When none grows, the level is done. It breaks off once there are
  /// more batches than `most_shapes`.
  void round(TreeCount most_shapes);

  Grove grove;

 private:
  struct Uses {
    std::int64_t turn = 0;
    int count = 0;
  };

  Rank end_of(const Path& path) const { return rank_at_[fabric_.far_end(path.back(), direction_)]; }
  bool open(const Batch& batch, LinkId link) const;
  TreeCount room_on(const Path& path, TreeCount wanted) const;
  TreeCount fit(const Batch& batch, const Path& path);
  bool any_that_fits(const Batch& batch, NodeId from, Path& path, int& budget);
  void take(std::size_t index, Path path, TreeCount count);
  bool take_any(std::size_t index);
  bool share_out(const Path& path);
  bool take_turn(std::size_t index);

  const Problem& problem_;
  const Fabric& fabric_;
  Direction direction_;
  CutLedger& ledger_;
  Pace pace_;
  bool steers_;  // away from crowded sets, as trees of one root would all go the same way
  PathFinder finder_;
  IdVector<NodeId, Rank> rank_at_;
  IdVector<LinkId, Uses> uses_;
  std::int64_t turn_ = 0;
};

}  // namespace collsim::forests
