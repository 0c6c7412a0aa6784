// The start of a job: each rank connects to rank 0, which waits until all have done so.
#pragma once

#include <vector>

#include "validation/team/rendezvous.hpp"

namespace collsim::real {

/// The control connections between rank 0 and each other rank.
struct ControlSockets {
  std::vector<os::Descriptor> sockets;  ///< by rank; a rank other than 0 holds only sockets[0]
  std::string token;
};

/// Returns when every rank has joined. At `timeout`, each rank that joined throws a RunError that
/// names the missing ranks.
ControlSockets join_ranks(const Rendezvous& rendezvous, Seconds timeout);

}  // namespace collsim::real
