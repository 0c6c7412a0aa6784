// Checks the results of a real run, bit for bit.
#pragma once

#include "validation/memory/pattern.hpp"
#include "validation/runner/buffers.hpp"
#include "validation/team/heartbeat.hpp"

namespace collsim::real {

struct Mismatches {
  std::uint64_t count = 0;
  std::string first{};  ///< the first wrong element's position and bits
};

/// Writes a rank's inputs, and compares every element of its output with what it must be.
class Checker {
 public:
  Checker(const RankBuffers& buffers, Heartbeat& heartbeat);

  /// Writes the input, and poisons the output and scratch, so that stale data cannot pass the
  /// check.
  void fill_buffers(std::uint64_t seed);
  Mismatches check(std::uint64_t seed);

 private:
  Pattern::Parameters parameters(std::uint64_t seed) const;
  /// Splits `bytes` into pieces that fit `piece_`, and calls `action` with each offset and length.
  void for_each_piece(std::size_t bytes,
                      const std::function<void(std::size_t, std::size_t)>& action);
  void compare(std::size_t start, std::size_t bytes, const Pattern& expected,
               std::uint64_t position, Mismatches& mismatches);

  const RankBuffers& buffers_;
  Heartbeat& heartbeat_;
  std::size_t element_bytes_;
  Memory piece_;
};

}  // namespace collsim::real
