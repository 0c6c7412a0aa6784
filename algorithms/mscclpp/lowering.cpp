#include "algorithms/mscclpp/lowering.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "algorithms/mscclpp/placement.hpp"
#include "algorithms/mscclpp/structure.hpp"
#include "algorithms/mscclpp/thread_blocks.hpp"
#include "algorithms/mscclpp/wipes.hpp"
#include "base/limits.hpp"

namespace collsim::mscclpp {

void require_plan_collective(Collective collective, bool in_place) {
  if (collective == Collective::alltoallv)
    throw InputError("an MSCCL++ plan has chunks of one size, so it cannot be an alltoallv");
  if (in_place && is_personalised(collective))
    throw InputError("a plan for {} runs out of place only", to_string(collective));
}

std::vector<int> rounded_pieces(const Dataflow& flow, int fineness) {
  std::vector<int> pieces = flow.piece_chunks;
  const int common = std::reduce(pieces.begin(), pieces.end(), 0, std::gcd<int, int>);
  const std::int64_t total = std::reduce(pieces.begin(), pieces.end()) / common;
  const auto whole = static_cast<std::uint64_t>(total);
  const bool as_they_are = flow.equal_pieces || std::has_single_bit(whole);
  const auto rounded =
      as_they_are ? total : static_cast<std::int64_t>(std::bit_ceil(whole)) * fineness;
  for (std::int64_t start = 0; int& piece : pieces) {
    const std::int64_t end = start + (piece / common);
    piece = static_cast<int>((end * rounded / total) - (start * rounded / total));
    start = end;
  }
  return pieces;
}

int fineness_for(const Dataflow& flow, int most_chunks) {
  constexpr double tolerated = 1.06;
  const auto sum = [](const std::vector<int>& pieces) {
    return std::reduce(pieces.begin(), pieces.end());
  };
  for (int fineness = 1;; fineness *= 2) {
    const std::vector<int> pieces = rounded_pieces(flow, fineness);
    const double scale = static_cast<double>(sum(pieces)) / sum(flow.piece_chunks);
    if (2 * sum(pieces) > most_chunks ||
        std::ranges::equal(pieces, flow.piece_chunks, [&](int rounded, int exact) {
          return rounded <= exact * scale * tolerated;
        }))
      return fineness;
  }
}

Document lower(const Dataflow& flow, const Problem& problem, const Lowering& how) {
  require_plan_collective(problem.collective(), how.in_place);
  TaskGraph graph = tasks_of(flow, problem, how);
  // The proof follows each chunk, and in a loop each of a few turns.
  const std::int64_t chunks = (std::int64_t{2} * graph.chunks_per_block * flow.shape.blocks()) +
                              graph.plain_scratch + graph.packet_scratch;
  if (chunks * flow.shape.ranks * (how.loops ? 64 : 8) > limits::msccl_chunks.most)
    throw LimitPassed("it has too many chunks to prove; use fewer --ranks");
  // Placing can only estimate the operations that signals will add.
  for (int budget = max_operations;;) {
    place_tasks(graph, how, budget);
    Document plan =
        how.packets ? write_thread_blocks(with_wipes(graph), how) : write_thread_blocks(graph, how);
    if (const int excess = plan.most_operations() - max_operations; excess > 0) {
      budget -= std::min(excess + 1, 8);
      continue;
    }
    if (const std::optional<std::string> passed = passed_limit(plan))
      throw LimitPassed("{}", *passed);
    return plan;
  }
}

void set_loop_turn(Document& plan, std::uint64_t bytes) {
  for (Gpu& gpu : plan.gpus) {
    for (ThreadBlock& block : gpu.blocks) {
      for (Op& op : block.ops) {
        if (op.code == Opcode::pipeline) op.unit = bytes * op.loop_chunks;
      }
    }
  }
}

}  // namespace collsim::mscclpp
