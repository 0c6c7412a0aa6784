#include "algorithms/plan_file/plan_algorithm.hpp"

#include <algorithm>
#include <map>
#include <memory>

#include "algorithms/plan_file/plan_check.hpp"
#include "algorithms/schedule_builder.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace collsim::plans {
namespace {

/// Turns lists of nodes into links. Of parallel links, a connection takes the one that its move
/// names, or else the least loaded.
class LinkChooser {
 public:
  explicit LinkChooser(const Problem& problem)
      : problem_(problem), chunks_(problem.fabric().links().size(), 0.0) {}

  Path path_of(const StatedMove& stated) {
    const Move& move = stated.move;
    double chunks = 0;
    for (const Span& span : move.chunks) chunks += span.count;
    const auto [entry, added] = known_.try_emplace({move.stream, stated.nodes, stated.cables});
    Path& path = entry->second;
    const Fabric& fabric = problem_.fabric();
    if (fabric.find(stated.nodes.front()) != problem_.node(move.from) ||
        fabric.find(stated.nodes.back()) != problem_.node(move.to)) {
      throw InputError("it must lead from {} to {}, the GPUs of ranks {} and {}",
                       fabric.node(problem_.node(move.from)).id,
                       fabric.node(problem_.node(move.to)).id, move.from.value, move.to.value);
    }
    for (std::size_t i = 1; added && i < stated.nodes.size(); ++i)
      path.push_back(link_between(stated.nodes[i - 1], stated.nodes[i],
                                  stated.cables.empty() ? 0 : stated.cables[i - 1], chunks));
    for (const LinkId link : path) chunks_[link] += chunks;
    return path;
  }

 private:
  LinkId link_between(const std::string& from, const std::string& to, int cable,
                      double chunks) const {
    const Fabric& fabric = problem_.fabric();
    std::vector<LinkId> links = parallel_links(fabric, fabric.find(from), fabric.find(to));
    std::erase_if(links, [&](LinkId link) { return !problem_.may_use(link); });
    if (links.empty())
      throw InputError("no link that the group may use leads from {} to {}", from, to);
    if (cable > std::ssize(links))
      throw InputError("it takes cable {} from {} to {}, which have {}", cable, from, to,
                       links.size());
    if (cable > 0) return links[cable - 1];
    return std::ranges::min(links, {}, [&](LinkId link) {
      return (chunks_[link] + chunks) / fabric.link(link).bandwidth.bytes_per_second();
    });
  }

  const Problem& problem_;
  IdVector<LinkId, double> chunks_;
  std::map<std::tuple<StreamId, std::vector<std::string>, std::vector<int>>, Path> known_;
};

}  // namespace

void require_same_problem(const Shape& own, const Problem& problem) {
  if (own.collective != problem.collective())
    throw InputError("the plan does {0}, not {1}; give --collective {0}", to_string(own.collective),
                     to_string(problem.collective()));
  if (own.ranks != problem.ranks())
    throw InputError("the plan is for {}, not {}; choose a fabric, or --ranks, with {}",
                     counted(own.ranks, "rank"), problem.ranks(), counted(own.ranks, "GPU"));
  if (is_rooted(own.collective) && own.root != problem.root())
    throw InputError("the plan has root {0}, not {1}; give --root {0}", own.root.value,
                     problem.root().value);
}

Schedule schedule_of(const Document& plan, const Problem& problem, bool use_paths) {
  require_same_problem(plan.shape, problem);
  check_plan(plan, problem.shape().matrix);
  ScheduleBuilder builder(problem, plan.chunks_per_block);
  LinkChooser links(problem);
  // The builder takes the moves that reduce and those that copy in separate plans.
  for (std::size_t next = 0; next < plan.moves.size();) {
    const bool reduces = plan.moves[next].reduces;
    Plan part(plan.chunks_per_block);
    std::map<StreamId, StreamId> streams;
    for (; next < plan.moves.size() && plan.moves[next].reduces == reduces; ++next) {
      const StatedMove& stated = plan.moves[next];
      const auto [stream, added] = streams.try_emplace(stated.move.stream);
      if (added) stream->second = part.stream(plan.streams[stated.move.stream]);
      Path path;
      if (use_paths && !stated.nodes.empty())
        path = at_place(fmt::format("moves[{}]: path (paths=0 ignores it)", next),
                        [&] { return links.path_of(stated); });
      part.move(stream->second, stated.move.from, stated.move.to, stated.move.chunks,
                std::move(path));
    }
    builder.add(part,
                reduces ? ScheduleBuilder::Effect::combine : ScheduleBuilder::Effect::replace);
  }
  return std::move(builder).build();
}

Algorithm plan_algorithm(Document plan) {
  return {"plan",
          "a plan in JSON",
          {all_collectives.begin(), all_collectives.end()},
          {{"paths", 1, 0, 1, "0 ignores the paths that the moves give"}},
          [shared = std::make_shared<const Document>(std::move(plan))](const Problem& problem,
                                                                       const Settings& settings) {
            return schedule_of(*shared, problem, settings.at("paths") == 1);
          }};
}

}  // namespace collsim::plans
