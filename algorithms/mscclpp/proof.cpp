#include "algorithms/mscclpp/proof.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "algorithms/mscclpp/memory_check.hpp"
#include "algorithms/mscclpp/structure.hpp"
#include "algorithms/mscclpp/unroll.hpp"
#include "algorithms/verifier.hpp"

namespace collsim::mscclpp {
namespace {

/// Returns the sizes of a chunk at which the plan may behave differently. With neither loops nor
/// groups of thread blocks, all sizes are alike.
std::set<std::uint64_t> telling_chunk_sizes(const Document& plan) {
  const std::uint64_t element = plan.alignment;
  const std::uint64_t even = even_chunk_bytes(plan);
  std::set<std::uint64_t> sizes{even};
  if (even > element) sizes.insert((2 * even) + element);
  std::uint64_t turn = 0;
  std::set<std::uint64_t> turns;
  for (const Op* loop : plan.loops()) turns.insert(loop->unit / loop->loop_chunks);
  if (constexpr std::size_t most_turns = 32; turns.size() > most_turns)
    throw InputError("its loops have over {} different units, which is too many to prove",
                     most_turns);
  // Just past one loop's turn, that loop has a turn more than those with longer ones.
  for (const std::uint64_t longer : turns) {
    if (turn > 0) sizes.insert((turn / element * element) + element);
    turn = longer;
  }
  int lead = 0;  // the turns by which a semaphore lets one block run ahead of another
  for (const Gpu& gpu : plan.gpus) {
    for (const int initial : gpu.semaphores) lead = std::max(lead, initial);
  }
  if (turn > 0) sizes.insert(((2 + lead) * turn / element * element) + element);

  const std::uint64_t multiple = plan.size_multiple().count;
  const std::uint64_t most = plan.largest_size().count / multiple;
  const std::uint64_t least =
      std::max<std::uint64_t>((plan.min_size.count + multiple - 1) / multiple, 1);
  std::set<std::uint64_t> served;
  for (const std::uint64_t size : sizes) {
    // Below its range a plan with loops has fewer turns, and is quicker to prove. One that is wrong
    // only there is rare, and its message gives the size.
    const std::uint64_t elements = size / element;
    served.insert(element * std::min(turn > 0 || elements >= least
                                         ? elements
                                         : elements + (least * (even / element)),
                                     most));
  }
  return served;
}

void prove_for_root(const Document& plan, Rank root) {
  bool first = true;
  for (const std::uint64_t chunk : telling_chunk_sizes(plan)) {
    try {
      const Kernels kernels = unroll(plan, root, chunk);
      check_memory(plan, kernels, order_of(kernels));
    } catch (const ScheduleFault& fault) {
      if (first) throw;
      throw ScheduleFault(fault.fault(), fmt::format("at a size of {} bytes, {}",
                                                     chunk * plan.chunks(), fault.what()));
    }
    first = false;
  }
}

}  // namespace

Rank prove(const Document& plan) {
  check_structure(plan);
  Rank root = plan.root.valid() ? plan.root : Rank(0);
  if (is_rooted(plan.collective) && !plan.root.valid()) {
    for (Rank other(1); other.value < plan.gpus.count(); ++other.value) {
      try {
        prove_for_root(plan, other);
        return other;
      } catch (const ScheduleFault&) {
        continue;  // the fault that is reported is that for root 0
      }
    }
  }
  prove_for_root(plan, root);
  return root;
}

}  // namespace collsim::mscclpp
