#pragma once

#include "algorithms/msccl/tasks.hpp"

namespace collsim::msccl {

/// How tightly tasks are packed into blocks. All but `split_above` need a graph with levels.
struct Packing {
  int split_above = 0;    ///< a connection with more messages is spread over several channels
  int merge_up_to = 0;    ///< connections with one path share a channel up to this many messages
  bool any_path = false;  ///< so do those with different paths through one plane
  bool paired = false;    ///< a block both sends and receives even where no lane did
};

/// What a runtime sees as a connection: one pair of ranks and one channel.
using PipeId = Id<struct PipeTag>;

struct Pipe : Connection {
  int messages = 0;
  PipeId onward{};    ///< as in Bundles
  bool tied = false;  ///< whether its bundle has others
};

/// Which pipe carries each message.
struct Wiring {
  Wiring(const TaskGraph& graph, const Planes& planes, const Packing& packing);

  PipeId pipe_of(ConnectionId connection, FlowId flow) const {
    return PipeId(first_pipe[connection].value + part[flow]);
  }

  IdVector<PipeId, Pipe> pipes;
  IdVector<ConnectionId, PipeId> first_pipe;
  IdVector<FlowId, int> part;  ///< which of its connection's pipes a flow takes
  int channels = 1;
};

}  // namespace collsim::msccl
