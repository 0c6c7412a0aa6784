// Inputs that differ by rank and position, and the exact results that they must give.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "validation/memory/element.hpp"

namespace collsim::real {

/// An endless sequence of elements. Values are so chosen that a reduction is exact in any order.
///
/// It is made of segments, each copied from a random place in one random table. So its cost does
/// not grow with the ranks times the size, and yet it has no period.
class Pattern {
 public:
  struct Family {
    ElementType type;
    std::optional<ReduceOp> op;  ///< empty where nothing is reduced
    int ranks;
    std::uint64_t length;  ///< of the longest input, in elements
    std::uint64_t seed;
  };

  static Pattern input(const Family& family, int rank);
  /// The reduction of all the inputs. It shares no code with the kernels that it checks.
  static Pattern reduced(const Family& family);

  /// Fills `out` with the elements from `position` on.
  void read(std::uint64_t position, std::span<std::byte> out) const;

 private:
  Pattern(const Family& family, const std::vector<std::int64_t>& values);

  std::size_t element_bytes_;
  std::uint64_t seed_;
  std::vector<std::byte> table_;
};

}  // namespace collsim::real
