#pragma once

#include <vector>

#include "validation/team/meeting.hpp"

namespace collsim::real {

/// The sockets that join rank 0 to each of the others.
struct Star {
  std::vector<os::Descriptor> sockets;  ///< by rank; others than rank 0 hold only the first
  std::string token;
};

/// Returns when every rank has come. A RunError, on all that came, that names those who did not.
Star join(const Meeting& meeting, Seconds patience);

}  // namespace collsim::real
