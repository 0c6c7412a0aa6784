#include "algorithms/mscclpp/lowering.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "algorithms/mscclpp/placement.hpp"
#include "algorithms/mscclpp/structure.hpp"
#include "algorithms/mscclpp/thread_blocks.hpp"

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

Document lower(const Dataflow& flow, const Problem& problem, const Lowering& how) {
  require_plan_collective(problem.collective(), how.in_place);
  TaskGraph graph = tasks_of(flow, problem, how);
  // Placing can only estimate the operations that signals will add.
  for (int budget = max_operations;;) {
    place_tasks(graph, how, budget);
    Document plan = write_thread_blocks(graph, how);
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
