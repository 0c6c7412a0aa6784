// Compiles plans into a schedule, inferring buffers, lanes, waits and paths.
#pragma once

#include <map>
#include <unordered_map>

#include "algorithms/access_history.hpp"
#include "algorithms/plan.hpp"

namespace collsim {

/// Returns the node that runs the program of `rank`: a GPU, or a switch that reduces.
inline NodeId node_of(const Schedule& schedule, const Problem& problem, Rank rank) {
  return schedule.is_switch(rank) ? schedule.switches[rank.value - problem.ranks()]
                                  : problem.node(rank);
}

/// Turns plans into a schedule. A step waits for exactly the earlier steps of its rank that it
/// conflicts with. So the order of the plans' moves is one valid execution, and nothing can
/// deadlock.
class ScheduleBuilder {
 public:
  enum class Effect : std::uint8_t { replace, combine };

  /// Plans refer to the `switches` as extra ranks, numbered after those of the group.
  ScheduleBuilder(const Problem& problem, int chunks_per_block, std::vector<NodeId> switches = {});
  void add(const Plan& plan, Effect effect);
  /// Copies each rank's own data to its output, routes the connections, and returns the schedule.
  Schedule build() &&;

 private:
  struct RankState {
    BlockList input;
    BlockList output;
    AccessHistory history;
    std::unordered_map<int, int> scratch_of_block;
    /// For each input chunk, true if its work location has a newer value.
    std::vector<bool> replaced;
    int channel = -1;  ///< channel of the stream that the rank last took part in
    std::vector<StepRef> current_stream;
    std::vector<StepRef> previous_stream;
  };
  /// The lanes and the load of one connection.
  struct Traffic {
    LaneId send_lane;
    LaneId receive_lane;
    int round = 0;  ///< -1 if the connection is busy throughout
    double chunks = 0;
  };

  std::optional<Run> input_location(Rank rank, int chunk) const;
  Run work_location(Rank rank, int chunk);
  Chunks locations(Rank rank, const Spans& spans, bool to_write);
  StepRef add_step(Rank rank, LaneId lane, Step step);
  /// Returns the image of a move in which `rank`, one of its ends, is an original.
  Move seen_from(Rank rank, const Move& move) const;
  void require_ranks_exist(const Move& move) const;
  void add_send(const Move& move, ConnectionId connection, bool in_turn);
  void add_receive(const Move& move, ConnectionId connection, Effect effect);
  LaneId new_lane(Rank rank);
  void copy_own_data(Rank rank);
  void route_connections();

  const Problem* problem_;
  Schedule schedule_;
  IdVector<Rank, RankState> ranks_;
  int block_count_;
  IdVector<ConnectionId, Traffic> traffic_;
  int channels_ = 0;
  int rounds_ = 0;
};

}  // namespace collsim
