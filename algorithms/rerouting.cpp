#include "algorithms/rerouting.hpp"

#include <algorithm>
#include <map>

#include "topologies/ecmp.hpp"
#include "topologies/routing.hpp"

namespace collsim {

void follow_ecmp(Schedule& schedule, const Fabric& fabric) {
  if (!fabric.ecmp_seed) return;
  EcmpRouter router(fabric, *fabric.ecmp_seed);
  std::map<std::pair<Rank, Rank>, int> flows;
  for (Connection& connection : schedule.connections)
    connection.path = router.route(connection.path, flows[{connection.from, connection.to}]++);
}

IdVector<ConnectionId, double> chunks_sent(const Schedule& schedule) {
  IdVector<ConnectionId, double> chunks(schedule.connections.size(), 0.0);
  for (const Program& program : schedule.programs) {
    for (const Lane& lane : program.lanes) {
      for (int index = 0; index < lane.size(); ++index) {
        const Step step = lane.step(index);
        if (step.send.valid()) chunks[step.send] += chunk_count(step.payload());
      }
    }
  }
  return chunks;
}

Schedule carried_over(Schedule schedule, const Problem& edited,
                      const IdVector<LinkId, LinkId>& links) {
  const IdVector<ConnectionId, double> chunks = chunks_sent(schedule);
  LinkLoads staying(edited.fabric());
  std::vector<Path*> broken;
  std::vector<Demand> demands;
  for (const ConnectionId id : chunks.ids()) {
    Connection& connection = schedule.connections[id];
    for (LinkId& link : connection.path) link = links[link];
    if (std::ranges::all_of(connection.path, &LinkId::valid)) {
      staying.add(connection.path, chunks[id]);
    } else {
      broken.push_back(&connection.path);
      demands.push_back(
          {edited.node(connection.from), edited.node(connection.to), std::max(chunks[id], 1.0)});
    }
  }
  std::vector<Path> paths = Router(edited.fabric()).route(demands, staying);
  for (std::size_t i = 0; i < paths.size(); ++i) *broken[i] = std::move(paths[i]);
  follow_ecmp(schedule, edited.fabric());
  return schedule;
}

}  // namespace collsim
