#include "algorithms/rate.hpp"

#include <boost/rational.hpp>

namespace collsim {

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

Rate Rate::times(Int128 factor, Int128 divisor) const {
  const auto product =
      boost::rational<Int128>(numerator_, denominator_) * boost::rational<Int128>(factor, divisor);
  return {product.numerator(), product.denominator()};
}

Rate sequential_rate(const Rate& first, const Rate& second) {
  const auto time_per_bit = boost::rational<Int128>(first.denominator(), first.numerator()) +
                            boost::rational<Int128>(second.denominator(), second.numerator());
  return {time_per_bit.denominator(), time_per_bit.numerator()};
}

}  // namespace collsim
