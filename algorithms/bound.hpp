// The most that any algorithm can get from a fabric. See docs/bounds.md.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "algorithms/problem.hpp"
#include "topologies/min_cut.hpp"

namespace collsim {

/// Bits a second, as an exact fraction in its lowest terms.
class Rate {
 public:
  Rate(Int128 numerator, Int128 denominator);

  Int128 numerator() const { return numerator_; }
  Int128 denominator() const { return denominator_; }
  double bytes_per_second() const;
  double gigabytes_per_second() const { return bytes_per_second() / 1e9; }
  bool operator==(const Rate&) const = default;
  bool operator<(const Rate& other) const;

 private:
  Int128 numerator_;
  Int128 denominator_;
};

struct Bound {
  /// The highest algbw. A single rank sends nothing, so it has none.
  std::optional<Rate> algbw;
  /// Whether this is the optimum, not merely a limit.
  bool exact = true;
  /// The bottleneck.
  Cut cut{};
  /// Where several cuts bind together: all of them. `cut` is then the narrowest.
  std::vector<Cut> parts{};
  /// The bottleneck in words.
  std::string description{};
  /// Why it limits the collective.
  std::string reason{};
  std::vector<std::string> assumptions{};
};

Bound compute_bound(const Problem& problem);

}  // namespace collsim
