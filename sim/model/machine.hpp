#pragma once

#include <boost/container/small_vector.hpp>
#include <map>
#include <span>

#include "sim/model/job.hpp"
#include "sim/network/flow_network.hpp"
#include "sim/profile.hpp"

namespace collsim {

/// What the jobs of one simulation share: the links, the GPUs and the clock. Every flow and timer
/// goes through it, so it can record each with its cause. See FlowNetwork::can_repeat.
class Machine {
 public:
  using Token = FlowNetwork::Token;

  Machine(std::span<const Job> jobs, const Fabric& fabric, const Profile& profile,
          SimGridDriver driver, bool record);

  /// The part of a connection's messages that takes one route.
  struct RouteShare {
    RouteId route;
    double share = 1;
  };
  using Stripes = boost::container::small_vector<RouteShare, 1>;

  /// One, unless the connection crosses NVSwitch planes that differ.
  Stripes add_connection(int job, ConnectionId connection);
  /// The part of a rank's GPU that does `work` at `rate`; none if there is no rate.
  RouteId gpu_unit(int job, Rank rank, ActivityKind work, std::optional<Bandwidth> rate);

  /// Calls `begin`, and then `ended` for each flow and timer in order of time, until none is left.
  Timeline run(const std::function<void()>& begin,
               const std::function<void(int job, Token)>& ended);

  // For the callbacks of run. `what` needs its fields up to `job`.
  void start_flow(RouteId route, Bytes size, int weight, Token token, const Activity& what);
  void start_timer(Seconds delay, Token token, const Activity& what);
  /// The job has just finished a step. The last such call gives its time.
  void mark_progress(int job);

 private:
  ResourceId add_resource(Bandwidth capacity);
  RouteId add_route(const std::vector<ResourceId>& resources);
  Token note(Token token, const Activity& what, Bytes size, Seconds unhindered);

  std::span<const Job> jobs_;
  bool record_;
  FlowNetwork network_;
  // The stripes of all jobs' connections in turn, with only the links that can limit a flow.
  std::vector<Path> stripe_links_;
  std::vector<double> stripe_shares_;
  std::vector<IdVector<ConnectionId, int>> first_stripes_;  // by job, with one more at the end
  std::vector<IdVector<Rank, NodeId>> gpus_;                // by job
  IdVector<LinkId, Bandwidth> link_capacities_;
  IdVector<LinkId, ResourceId> link_resources_;
  IdVector<ResourceId, Bandwidth> capacities_;
  IdVector<RouteId, Bandwidth> route_widths_;
  std::map<std::pair<NodeId, ActivityKind>, RouteId> gpu_units_;
  Timeline timeline_;
  std::vector<Token> tokens_;  // of the recorded activities
  int ending_ = -1;            // the activity whose end is being handled
};

}  // namespace collsim
