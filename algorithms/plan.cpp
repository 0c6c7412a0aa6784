#include "algorithms/plan.hpp"

#include <algorithm>

#include "algorithms/schedule_builder.hpp"
#include "algorithms/size_limits.hpp"
#include "base/error.hpp"

namespace collsim {

void Plan::require_room(std::int64_t moves, std::int64_t chunks_moved) {
  if (moves > max_moves || chunks_moved > max_chunk_moves) {
    throw InputError("it needs over {} messages or {} chunk moves, the limit; use fewer ranks",
                     max_moves, max_chunk_moves);
  }
}

void Plan::move(StreamId stream, Rank from, Rank to, Spans chunks, Path path) {
  if (from == to || chunks.empty()) return;
  for (const Span& span : chunks) chunks_moved_ += span.count;
  require_room(std::ssize(moves_) + 1, chunks_moved_);
  moves_.push_back({stream, from, to, std::move(chunks), std::move(path)});
}

Plan Plan::reversed(const Fabric& fabric) const {
  Plan result = *this;
  std::ranges::reverse(result.moves_);
  for (Move& move : result.moves_) {
    std::swap(move.from, move.to);
    std::ranges::reverse(move.path);
    for (LinkId& link : move.path) link = fabric.link(link).reverse;
    if (!std::ranges::all_of(move.path, &LinkId::valid)) move.path.clear();
  }
  return result;
}

Schedule build_schedule(const Problem& problem, const Plan& reductions, const Plan& copies) {
  ScheduleBuilder builder(problem, copies.chunks_per_block());
  builder.add(reductions, ScheduleBuilder::Effect::combine);
  builder.add(copies, ScheduleBuilder::Effect::replace);
  return std::move(builder).build();
}

Schedule build_schedule(const Problem& problem, const Plan& spread) {
  const Plan nothing(spread.chunks_per_block());
  if (!is_reducing(problem.collective())) return build_schedule(problem, nothing, spread);
  return build_schedule(problem, spread.reversed(problem.fabric()),
                        problem.collective() == Collective::allreduce ? spread : nothing);
}

}  // namespace collsim
