#pragma once

#include "algorithms/forests/cut_ledger.hpp"

namespace collsim::forests {

/// Lowers the forest's height as far as local changes can, keeping its links' loads within `room`.
/// No forest that does is lower than `floor`.
void flatten(Forest& forest, Room room, int floor);

}  // namespace collsim::forests
