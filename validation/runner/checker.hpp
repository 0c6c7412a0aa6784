#pragma once

#include "validation/memory/pattern.hpp"
#include "validation/runner/buffers.hpp"
#include "validation/team/pulse.hpp"

namespace collsim::real {

struct Mistakes {
  std::uint64_t count = 0;
  std::string first{};  ///< where it is, and what it holds
};

/// Writes a rank's inputs, and compares every element of its output with what it must be.
class Checker {
 public:
  Checker(const RankBuffers& buffers, Pulse& pulse);

  /// Output and scratch are spoilt first, so that nothing is right by being left alone.
  void prepare(std::uint64_t seed);
  Mistakes check(std::uint64_t seed);

 private:
  Pattern::Family family(std::uint64_t seed) const;
  /// Calls `action` with the offset and the length of each piece that the host's block can hold.
  void in_pieces(std::size_t bytes, const std::function<void(std::size_t, std::size_t)>& action);
  void compare(std::size_t start, std::size_t bytes, const Pattern& expected,
               std::uint64_t position, Mistakes& mistakes);

  const RankBuffers& buffers_;
  Pulse& pulse_;
  std::size_t element_bytes_;
  Memory piece_;
};

}  // namespace collsim::real
