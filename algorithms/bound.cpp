#include "algorithms/bound.hpp"

#include <boost/rational.hpp>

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

Rate::Rate(Int128 numerator, Int128 denominator) {
  const boost::rational<Int128> lowest(numerator, denominator);
  numerator_ = lowest.numerator();
  denominator_ = lowest.denominator();
}

double Rate::bytes_per_second() const {
  return static_cast<double>(static_cast<long double>(numerator_) /
                             static_cast<long double>(denominator_) / 8);
}

// Boost compares by continued fractions, which cannot overflow.
bool Rate::operator<(const Rate& other) const {
  return boost::rational<Int128>(numerator_, denominator_) <
         boost::rational<Int128>(other.numerator_, other.denominator_);
}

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
