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
  Rate times(Int128 factor, Int128 divisor = 1) const;
  bool operator==(const Rate&) const = default;
  bool operator<(const Rate& other) const;

 private:
  Int128 numerator_;
  Int128 denominator_;
};

/// The rate of doing one thing and then the other.
Rate in_turn(const Rate& first, const Rate& second);

}  // namespace collsim
