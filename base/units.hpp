// Types for sizes, times and bandwidths, with their parsers and printers.
#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace collsim {

/// An integer wide enough for the product of any two sizes or bandwidths.
__extension__ using Int128 = __int128;

using Seconds = std::chrono::duration<double>;

struct Bytes {
  std::uint64_t count = 0;
  auto operator<=>(const Bytes&) const = default;
};

/// A whole number of bits per second, so that bounds can be computed in integers.
struct Bandwidth {
  std::int64_t bits_per_second = 0;

  double bytes_per_second() const { return static_cast<double>(bits_per_second) / 8; }
  double gigabytes_per_second() const { return bytes_per_second() / 1e9; }
  Bandwidth& operator+=(Bandwidth other) {
    bits_per_second += other.bits_per_second;
    return *this;
  }
  auto operator<=>(const Bandwidth&) const = default;
};

/// The fastest link allowed, 1,000 Tbps, so that capacities can be added and scaled in 64 bits.
inline constexpr Bandwidth max_bandwidth{1'000'000'000'000'000};

Bandwidth gigabytes_per_second(double rate);
Bandwidth operator*(Bandwidth bandwidth, double factor);
Seconds operator/(Bytes size, Bandwidth bandwidth);
double microseconds(Seconds time);

// Each parser throws an InputError that quotes the text and says what to write instead.
Bandwidth parse_bandwidth(std::string_view text);
Seconds parse_time(std::string_view text);
Bytes parse_size(std::string_view text);
/// Parses a list of sizes and doubling ranges, such as "4KiB,1MiB..1GiB", and drops repeats.
std::vector<Bytes> parse_sizes(std::string_view text);
int parse_integer(std::string_view text, int least, int most);
double parse_number(std::string_view text, double least, double most);

// Each printer returns text that the matching parser reads back as the same value.
std::string to_string(Bandwidth bandwidth);
std::string to_string(Seconds time);
std::string to_string(Bytes size);

}  // namespace collsim
