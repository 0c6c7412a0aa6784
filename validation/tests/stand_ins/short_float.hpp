// 16-bit floats, worked out from their definition and not by collsim's own conversions.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace stand_in {

template <int FractionBits>
class ShortFloat {
 public:
  ShortFloat() = default;
  /// Rounds to nearest, with ties to even.
  explicit ShortFloat(float value) {
    int magnitude = std::isnan(value) ? infinity + 1 : infinity;
    if (std::isfinite(value)) {
      const int exponent = std::max(std::ilogb(value), 1 - bias);
      // The leading 1 of a normal number carries into the exponent's field.
      const auto units =
          static_cast<int>(std::nearbyint(std::ldexp(std::abs(value), FractionBits - exponent)));
      magnitude = std::min(((exponent + bias - 1) * one) + units, infinity);
    }
    bits_ = static_cast<std::uint16_t>(magnitude + (std::signbit(value) ? sign : 0));
  }

  explicit operator float() const {
    const int magnitude = bits_ % sign;
    const int field = std::max(magnitude / one, 1);
    float value = std::ldexp(static_cast<float>(magnitude - ((field - 1) * one)),
                             field - bias - FractionBits);
    if (magnitude >= infinity) value = magnitude == infinity ? INFINITY : NAN;
    return bits_ >= sign ? -value : value;
  }

 private:
  static constexpr int sign = 1 << 15;
  static constexpr int one = 1 << FractionBits;
  static constexpr int infinity = sign - one;
  static constexpr int bias = (1 << (14 - FractionBits)) - 1;

  std::uint16_t bits_;
};

}  // namespace stand_in
