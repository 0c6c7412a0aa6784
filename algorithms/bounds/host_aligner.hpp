// Moves cuts to the boundaries of hosts. People think of "the links leaving a box", not of the
// links between its GPUs and its NICs.
#pragma once

#include <cstddef>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "algorithms/problem.hpp"
#include "topologies/graph/min_cut.hpp"

namespace collsim::bounds {

/// Indexes a fabric's hosts once, so that each cut costs time in proportion to its own size.
class HostAligner {
 public:
  /// `problem` must outlive the aligner.
  explicit HostAligner(const Problem& problem);

  /// Returns the cut around whole hosts that has the same ranks and bandwidth, or else `cut`.
  Cut aligned(Cut cut) const;

 private:
  std::ptrdiff_t ranks_among(const std::vector<NodeId>& nodes) const;
  std::vector<NodeId> all_but(const std::vector<NodeId>& nodes) const;

  const Problem& problem_;
  const Fabric& fabric_;
  IdVector<NodeId, Rank> rank_at_;
  std::unordered_map<std::string_view, std::vector<NodeId>> nodes_of_host_;
};

}  // namespace collsim::bounds
