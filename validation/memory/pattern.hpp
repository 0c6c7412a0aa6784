// Test data: inputs that differ by rank and position, and the exact results that they must give.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "validation/memory/element.hpp"

namespace collsim::real {

/// An endless sequence of elements, chosen so that a reduction is exact in any order.
///
/// The sequence is made of segments, each copied from a random place in one random table. Its cost
/// therefore does not grow with the ranks times the size, and yet it has no period.
class Pattern {
 public:
  struct Parameters {
    ElementType type;
    std::optional<ReduceOp> op;  ///< empty where nothing is reduced
    int ranks;
    std::uint64_t length;  ///< of the longest input, in elements
    std::uint64_t seed;
  };

  static Pattern input(const Parameters& parameters, int rank);
  /// Returns the reduction of all ranks' inputs. Shares no code with the kernels that it checks.
  static Pattern reduced(const Parameters& parameters);

  /// Fills `out` with the elements from `position` on.
  void read(std::uint64_t position, std::span<std::byte> out) const;

 private:
  Pattern(const Parameters& parameters, const std::vector<std::int64_t>& values);

  std::size_t element_bytes_;
  std::uint64_t seed_;
  std::vector<std::byte> table_;
};

}  // namespace collsim::real
