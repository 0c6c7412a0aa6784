// Proves a schedule correct before it is simulated, run or exported. See docs/schedules.md.
#pragma once

#include <cstdint>
#include <string>

#include "algorithms/problem.hpp"
#include "algorithms/schedule.hpp"
#include "base/error.hpp"

namespace collsim {

enum class Fault : std::uint8_t {
  malformed,  ///< an index out of range, a step that makes no sense, a broken path
  unmatched,  ///< sends and receives differ in number or size
  deadlock,
  race,  ///< two accesses to a chunk, one a write, with no order between them
  undefined_read,
  doubled,       ///< a contribution is combined twice
  wrong_result,  ///< a contribution is lost, or a chunk is in the wrong place
};

class ScheduleFault : public RunError {
 public:
  ScheduleFault(Fault fault, const std::string& message) : RunError("{}", message), fault_(fault) {}
  Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

/// Proves that the schedule computes its collective under every timing, if each connection holds
/// `slots` or more messages. Throws a ScheduleFault that names the faulty step. The verifier shares
/// no code with the interpreter, so that one bug cannot affect both.
void verify(const Schedule& schedule, int slots = schedule_slots);

/// Verifies the schedule, and also that it is for `problem` and that each path joins its ranks.
void verify(const Schedule& schedule, const Problem& problem);

}  // namespace collsim
