#include "algorithms/bound.hpp"

#include "algorithms/bounds/methods.hpp"

namespace collsim {
namespace {

Bound bound_of(const Problem& problem) {
  switch (problem.collective()) {
    case Collective::allreduce:
      return bounds::allreduce(problem);
    case Collective::allgather:
      return bounds::allgather(problem, Direction::forward);
    case Collective::reducescatter:
      return bounds::allgather(problem, Direction::backward);
    case Collective::broadcast:
      return bounds::broadcast(problem, Direction::forward);
    case Collective::reduce:
      return bounds::broadcast(problem, Direction::backward);
    case Collective::alltoall:
      break;
  }
  return bounds::alltoall(problem);
}

}  // namespace

Bound compute_bound(const Problem& problem) {
  if (problem.ranks() == 1) {
    return {
        .algbw = std::nullopt, .description = "no link", .reason = "a single rank sends nothing"};
  }
  Bound bound = bound_of(problem);
  bound.assumptions.emplace_back("switches neither reduce nor multicast");
  if (problem.collective() != Collective::alltoall && !bounds::forwarders_balanced(problem)) {
    bound.assumptions.emplace_back(
        "a node that only forwards has unequal bandwidth in and out, so the tightest cut may be "
        "out of any schedule's reach");
  }
  return bound;
}

}  // namespace collsim
