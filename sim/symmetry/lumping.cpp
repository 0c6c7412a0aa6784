#include "sim/symmetry/lumping.hpp"

#include <algorithm>
#include <numeric>

#include "algorithms/symmetry/folding.hpp"
#include "sim/symmetry/likeness_graph.hpp"

namespace collsim {
namespace {

class Lumper {
 public:
  /// `classes` has the class of each vertex, numbered below the count of vertices.
  Lumper(const Schedule& schedule, const Fabric& fabric, const LikenessGraph& graph,
         std::vector<int> classes)
      : whole_(schedule),
        fabric_(fabric),
        graph_(graph),
        classes_(std::move(classes)),
        kept_(classes_.size(), -1) {}

  Lumping run() && {
    Schedule& schedule = result_.schedule;
    schedule = {.shape = whole_.shape,
                .chunks_per_block = whole_.chunks_per_block,
                .equal_chunks = whole_.equal_chunks,
                .switches = whole_.switches,
                .protocol = whole_.protocol,
                .thread_blocks = whole_.thread_blocks,
                .point_to_point = whole_.point_to_point,
                .as_written = whole_.as_written};
    schedule.programs.resize(whole_.programs.size());
    result_.lanes.resize(whole_.programs.size());
    for (const Rank rank : whole_.programs.ids()) keep(LikenessGraph::vertex(rank), rank.value);
    keep_connections();
    keep_links();
    for (const Rank rank : whole_.programs.ids()) {
      if (kept_rank(rank) == rank) keep_lanes(rank);
    }
    for (double& count : result_.connections) count /= static_cast<double>(factor_);
    for (double& count : result_.links) count /= static_cast<double>(factor_);
    result_.common_factor = static_cast<double>(std::max<std::int64_t>(factor_, 1));
    return std::move(result_);
  }

 private:
  /// Returns the number that is kept for the vertex's class, which is `number` if it is the first.
  int keep(int vertex, int number) {
    int& known = kept_[classes_[vertex]];
    if (known < 0) known = number;
    return known;
  }
  int kept(int vertex) const { return kept_[classes_[vertex]]; }
  Rank kept_rank(Rank rank) const {
    return Rank(kept(LikenessGraph::vertex(whole_.program_of(rank))));
  }

  void keep_connections() {
    auto& connections = result_.schedule.connections;
    for (const ConnectionId id : whole_.connections.ids()) {
      const ConnectionId own(keep(graph_.vertex(id), connections.count()));
      if (own.value == connections.count()) {
        const Connection& one = whole_.connections[id];
        connections.add({kept_rank(one.from), kept_rank(one.to), one.channel, one.path, one.weight,
                         one.by_dma});
        result_.connections.add(0);
      }
      result_.connections[own] += whole_.folding ? whole_.folding->copies() : 1;
    }
    for (const double count : result_.connections)
      factor_ = std::gcd(factor_, static_cast<std::int64_t>(count));
  }

  void keep_links() {
    result_.links.resize(fabric_.links().size());
    result_.kept_link.resize(fabric_.links().size());
    for (const LinkId link : fabric_.links().ids()) {
      if (graph_.vertex(link) < 0) continue;
      result_.kept_link[link] = LinkId(keep(graph_.vertex(link), link.value));
      ++result_.links[result_.kept_link[link]];
    }
    for (const double count : result_.links)
      factor_ = std::gcd(factor_, static_cast<std::int64_t>(count));
    factor_ = std::max<std::int64_t>(factor_, 1);
  }

  void keep_lanes(Rank rank) {
    const auto& lanes = whole_.programs[rank].lanes;
    IdVector<LaneId, int>& counts = result_.lanes[rank];
    std::vector<LaneId> firsts;
    for (const LaneId id : lanes.ids()) {
      const LaneId own(keep(graph_.vertex(rank, id), counts.count()));
      if (own.value == counts.count()) {
        firsts.push_back(id);
        counts.add(0);
      }
      ++counts[own];
    }
    for (const LaneId id : firsts) {
      Lane lane;
      for (int index = 0; index < lanes[id].size(); ++index)
        lane.add(kept_step(rank, lanes[id].step(index)));
      result_.schedule.programs[rank].lanes.add(std::move(lane));
    }
  }

  Step kept_step(Rank rank, Step step) const {
    for (ConnectionId* id : {&step.send, &step.receive}) {
      if (id->valid()) *id = ConnectionId(kept(graph_.vertex(*id)));
    }
    for (StepRef& wait : step.waits) wait.lane = LaneId(kept(graph_.vertex(rank, wait.lane)));
    const auto repeats = std::ranges::unique(step.waits);
    step.waits.erase(repeats.begin(), repeats.end());
    // One run of the same length is quicker to read, and takes as long.
    for (Chunks* chunks : {&step.operand, &step.store}) {
      if (chunks->size() > 1)
        *chunks = {{chunks->front().buffer, chunks->front().first, chunk_count(*chunks)}};
    }
    return step;
  }

  const Schedule& whole_;
  const Fabric& fabric_;
  const LikenessGraph& graph_;
  std::vector<int> classes_;
  std::vector<int> kept_;  // by class
  std::int64_t factor_ = 0;
  Lumping result_;
};

}  // namespace

std::optional<Lumping> lump(const Schedule& schedule, const Fabric& fabric, bool always) {
  const Striping striping(fabric);
  const LikenessGraph graph(schedule, fabric, striping);
  const int vertices = graph.graph().count();
  const int most_classes = always ? vertices : vertices / 2;
  const EquitablePartition partition(graph.graph(), most_classes);
  if (partition.count() > most_classes) return std::nullopt;
  std::vector<int> classes(vertices);
  for (int vertex = 0; vertex < vertices; ++vertex) classes[vertex] = partition.class_of(vertex);
  Lumping lumps = Lumper(schedule, fabric, graph, std::move(classes)).run();
  lumps.scale = job_scale(schedule, PathKinds(schedule, fabric));
  return lumps;
}

}  // namespace collsim
