#pragma once

#include <array>
#include <map>
#include <unordered_map>

#include "algorithms/plan.hpp"

namespace collsim {

/// Where a rank sits, or the switch that a later program is for.
inline NodeId node_of(const Schedule& schedule, const Problem& problem, Rank rank) {
  return schedule.is_switch(rank) ? schedule.switches[rank.value - problem.ranks()]
                                  : problem.node(rank);
}

/// Turns plans into a schedule. A step waits for exactly the earlier steps of its rank that it
/// conflicts with, so the plans' own order is one valid execution, and nothing can deadlock.
class ScheduleBuilder {
 public:
  enum class Effect : std::uint8_t { replace, combine };

  /// Plans name the `switches` as ranks that follow the group's.
  ScheduleBuilder(const Problem& problem, int chunks_per_block, std::vector<NodeId> switches = {});
  void add(const Plan& plan, Effect effect);
  /// Copies each rank's own data to its output, and routes the connections.
  Schedule finish() &&;

 private:
  struct Accesses {
    StepRef writer;
    boost::container::small_vector<StepRef, 1> readers;
  };
  struct RankState {
    std::array<std::vector<Accesses>, 3> buffers;
    std::unordered_map<int, int> scratch_of_block;
    std::vector<bool> replaced;  ///< by input chunk: whether its work place has a newer value
    int channel = -1;            ///< of the stream that it took part in last
    std::vector<StepRef> this_stream;
    std::vector<StepRef> stream_before;
  };
  struct Traffic {
    LaneId send_lane;
    LaneId receive_lane;
    int round = 0;  ///< -1 if busy throughout
    double chunks = 0;
  };

  std::optional<Run> input_place(Rank rank, int chunk) const;
  Run work_place(Rank rank, int chunk);
  Chunks places(Rank rank, const Spans& spans, bool to_write);
  Accesses& accesses(Rank rank, Buffer buffer, int chunk);
  StepRef add_step(Rank rank, LaneId lane, Step step);
  void add_move(const Move& move, ConnectionId connection, Effect effect, bool in_turn);
  LaneId new_lane(Rank rank);
  void copy_own_data(Rank rank);
  void route();

  const Problem* problem_;
  Schedule schedule_;
  IdVector<Rank, RankState> ranks_;
  IdVector<ConnectionId, Traffic> traffic_;
  int channels_ = 0;
  int rounds_ = 0;
};

}  // namespace collsim
