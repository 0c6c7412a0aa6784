// Estimates the work of building a forest, and refuses work that could not finish.
#pragma once

#include <cstdint>

#include "algorithms/forests/synthesis.hpp"

namespace collsim::forests {

/// The cost of growing a forest with one path search for each branch.
enum class Scale : std::uint8_t {
  small,  ///< up to some tens of seconds
  large,  ///< too slow, so each search must yield many branches
};
Scale scale_of(const Problem& problem, TreeCount trees_per_root);

/// Returns the number of partial trees that growth starts with. A single root's trees start in
/// several, or they would all follow one chain.
TreeCount initial_shapes(const Problem& problem, TreeCount trees_per_root);

/// True if a single root can afford a differently shaped tree through each other rank.
bool can_fan_out_fully(const Problem& problem);

/// Returns the largest number of distinct tree shapes that fits in memory.
TreeCount max_shapes(const Problem& problem);

/// These throw an InputError, which says what to change, if the work is too large to finish.
void require_shapes_fit(const Problem& problem, TreeCount shapes);
void require_search_feasible(const Problem& problem, const ForestRequest& request,
                             int least_height);

}  // namespace collsim::forests
