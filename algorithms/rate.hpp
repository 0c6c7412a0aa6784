// Exact bandwidths, for bounds that must not suffer from rounding.
#pragma once

#include "base/units.hpp"

namespace collsim {

/// Bits a second, as an exact fraction in its lowest terms.
class Rate {
 public:
  Rate(Int128 numerator, Int128 denominator);

  Int128 numerator() const { return numerator_; }
  Int128 denominator() const { return denominator_; }
  double bytes_per_second() const;
  double gigabytes_per_second() const { return bytes_per_second() / 1e9; }
  /// Returns this rate multiplied by factor / divisor.
  Rate times(Int128 factor, Int128 divisor = 1) const;
  bool operator==(const Rate&) const = default;
  bool operator<(const Rate& other) const;

 private:
  Int128 numerator_;
  Int128 denominator_;
};

/// Returns the overall rate of two phases that run one after the other: 1 / (1/first + 1/second).
Rate sequential_rate(const Rate& first, const Rate& second);

}  // namespace collsim
