// A fabric as NCCL uses it: boxes, the links inside them, and the network across them. All that
// the model needs of the graph is worked out once, here.
#pragma once

#include <optional>

#include "algorithms/problem.hpp"
#include "sim/nccl/costs.hpp"

namespace collsim {

struct Tier {
  std::string link_class;  ///< "box" or "net" where the links have none
  LinkKind kind = LinkKind::gpu_link;
  double rate = 0;        ///< nominal GB/s round all rings together; across, out of one box
  double pairs_rate = 0;  ///< the algbw of an alltoall that this tier alone allows
  double latency = 0;     ///< us that the fabric itself states, from one rank to the next
  int ports = 1;          ///< across: the NICs of a box
};

struct Layout {
  int ranks = 1;
  int boxes = 1;
  int box_ranks = 1;  ///< of the fullest box
  std::optional<Tier> inside{};
  std::optional<Tier> across{};
  Generation generation = Generation::ampere;
  bool nvls = false;
  /// The switches that serve NVLS, whether the fabric says that they reduce or not.
  std::vector<NodeId> switches{};
  std::vector<std::string> assumptions{};

  /// The part of a ring's traffic that stays on a GPU's links inside its box. Where each GPU has
  /// a NIC, each is the way out for some of the rings.
  double share_inside() const {
    return across && across->ports >= box_ranks && box_ranks > 1 ? (box_ranks - 1.0) / box_ranks
                                                                 : 1;
  }
};

/// `gpu_name` is a log's name for the GPUs, for a fabric that does not give their model.
Layout find_layout(const Problem& whole, const std::string& gpu_name = "");

}  // namespace collsim
