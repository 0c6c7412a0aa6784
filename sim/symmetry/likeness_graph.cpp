#include "sim/symmetry/likeness_graph.hpp"

#include <algorithm>
#include <bit>

#include "algorithms/symmetry/folding.hpp"
#include "base/hashing.hpp"
#include "sim/model/path_costs.hpp"
#include "sim/nccl/link_classes.hpp"

namespace collsim {
namespace {

enum class Role : std::uint8_t { rank, lane, connection, link, sends, receives, waits };

std::uint64_t colour_of(Role role, std::uint64_t detail = 0) {
  return mix(mix(0, static_cast<std::uint64_t>(role)), detail);
}

/// Shares that were summed in another order differ in their last bits.
std::uint64_t bits_of(double share) {
  return std::bit_cast<std::uint32_t>(static_cast<float>(share));
}

}  // namespace

LikenessGraph::LikenessGraph(const Schedule& schedule, const Fabric& fabric,
                             const Striping& striping)
    : schedule_(schedule),
      fabric_(fabric),
      striping_(striping),
      link_vertices_(fabric.links().size(), -1),
      link_types_(fabric.links().size()),
      first_steps_(schedule.connections.size(), {-1, -1}) {
  for (const Rank rank : schedule.programs.ids())
    graph_.add_vertex(colour_of(Role::rank, schedule.is_switch(rank) ? 1 : 0));
  for (const Program& program : schedule.programs) {
    first_lane_.add(graph_.count());
    for (const Lane& lane : program.lanes) graph_.add_vertex(colour_of(Role::lane, lane.size()));
  }
  first_connection_ = graph_.count();
  for (const Connection& one : schedule.connections)
    graph_.add_vertex(colour_of(Role::connection, (2 * one.weight) + (one.by_dma ? 1 : 0)));
  for (const ConnectionId id : schedule.connections.ids()) describe(id);
  for (const Rank rank : schedule.programs.ids()) {
    for (const LaneId lane : schedule.programs[rank].lanes.ids()) describe(rank, lane);
  }
  graph_.close();
  if (!schedule.folding) return;
  for (const LinkId link : link_vertices_.ids())
    link_vertices_[link] = link_vertices_[schedule.folding->orbits().first[link]];
}

std::uint64_t LikenessGraph::type_of(LinkId link) {
  std::uint64_t& type = link_types_[link];
  if (type != 0) return type;
  const Link pool = striping_.pooled(link);
  type =
      mix(mix(pool.bandwidth.bits_per_second, std::bit_cast<std::uint64_t>(pool.latency.count())),
          pool.link_class);
  type = mix(mix(type, is_intra_host(fabric_, pool) ? 1 : 0),
             static_cast<std::uint64_t>(kind_of_link(fabric_, pool)));
  return type;
}

int LikenessGraph::add_link(LinkId link) {
  const LinkOrbits* orbits = schedule_.folding ? &schedule_.folding->orbits() : nullptr;
  int& known = link_vertices_[orbits != nullptr ? orbits->first[link] : link];
  if (known < 0)
    known = graph_.add_vertex(
        colour_of(Role::link, mix(type_of(link), orbits != nullptr ? orbits->images[link] : 1)));
  return known;
}

void LikenessGraph::describe(ConnectionId id) {
  const Path& path = schedule_.connections[id].path;
  std::uint64_t costs = starts_at_switch(fabric_, path) ? 1 : 0;
  for (const LinkId link : path) costs = mix(costs, type_of(link));
  graph_.add_colour(vertex(id), costs);
  if (!striping_.any()) {
    for (const LinkId link : path) graph_.join(vertex(id), add_link(link), colour_of(Role::link));
    return;
  }
  for (const auto [link, share] : striping_.pool_shares(path))
    graph_.add_colour(vertex(id), mix(type_of(link), bits_of(share)));
  for (std::uint64_t number = 0; const Stripe& stripe : striping_.stripes(path)) {
    const std::uint64_t label = colour_of(Role::link, mix(number++, bits_of(stripe.share)));
    for (const LinkId link : stripe.path) graph_.join(vertex(id), add_link(link), label);
  }
}

// A connection is known to its lane by the first step that uses it.
void LikenessGraph::describe(Rank rank, LaneId id) {
  const Lane& lane = schedule_.programs[rank].lanes[id];
  const int self = vertex(rank, id);
  graph_.join(self, vertex(rank), colour_of(Role::rank));
  std::uint64_t colour = 0;
  boost::container::small_vector<std::pair<LaneId, std::uint64_t>, 2> waits;
  for (int index = 0; index < lane.size(); ++index) {
    const Step step = lane.step(index);
    const bool copies = !step.operand.empty() && !step.store.empty() && step.operand != step.store;
    colour = mix(colour, (std::uint64_t{8} * chunk_count(step.payload())) +
                             (2 * static_cast<std::uint64_t>(step.inputs())) + (copies ? 1 : 0));
    for (const auto& [role, connection] :
         {std::pair(Role::sends, step.send), {Role::receives, step.receive}}) {
      if (!connection.valid()) continue;
      int& first = first_steps_[connection].at(role == Role::sends ? 0 : 1);
      if (first < 0) {
        first = index;
        graph_.join(self, vertex(connection), colour_of(role, index));
      }
      colour += colour_of(role, first);
    }
    for (const StepRef wait : step.waits) {
      if (waits.empty() || waits.back().first != wait.lane) waits.emplace_back(wait.lane, 0);
      waits.back().second += mix(mix(0, index), wait.index);
    }
  }
  graph_.add_colour(self, colour);
  std::ranges::sort(waits);
  for (auto next = waits.begin(); next != waits.end();) {
    const LaneId other = next->first;
    std::uint64_t label = 0;
    for (; next != waits.end() && next->first == other; ++next) label += next->second;
    graph_.depend(self, vertex(rank, other), colour_of(Role::waits, label));
  }
}

}  // namespace collsim
