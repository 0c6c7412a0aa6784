// How much work a forest is, known before it is grown.
#pragma once

#include <cstdint>

#include "algorithms/forests/synthesis.hpp"

namespace collsim::forests {

/// By the cost of a search for each branch.
enum class Scale : std::uint8_t {
  small,  ///< up to some tens of seconds
  large,  ///< too much
};
Scale scale_of(const Problem& problem, TreeCount trees_per_root);

/// The batches that the trees start in. As one, a lone root's trees would all take one chain.
TreeCount first_batches(const Problem& problem, TreeCount trees_per_root);

/// Whether a lone root can afford a tree of its own shape through each other rank.
bool can_fan_out_fully(const Problem& problem);

/// Of a forest that fits in memory.
TreeCount most_shapes(const Problem& problem);

/// Each is an InputError, with the remedy, if the work is too large to finish.
void require_room_for_shapes(const Problem& problem, TreeCount shapes);
void require_time_for(const Problem& problem, const ForestRequest& request, int least_height);

}  // namespace collsim::forests
