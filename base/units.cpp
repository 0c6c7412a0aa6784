#include "base/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace collsim {
namespace {

// Maps a unit to its factor. The 64-bit significand of a long double rounds every decimal within
// our limits to the right integer.
using Scales = std::map<std::string, long double, std::less<>>;

struct Quantity {
  long double number = 0;
  std::string_view digits;
  std::string_view unit;
};

Quantity split_quantity(std::string_view text, std::string_view what, std::string_view example) {
  const std::string_view rest = trim(text);
  long double number = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
  if (error != std::errc() || !std::isfinite(number)) {
    throw InputError("{} \"{}\" does not start with a number; write, say, {}", what, text, example);
  }
  if (number < 0) throw InputError("{} \"{}\" is negative; write, say, {}", what, text, example);
  const auto length = static_cast<std::size_t>(end - rest.data());
  const std::string_view unit = trim(rest.substr(length));
  if (unit.starts_with(',')) {
    throw InputError("{} \"{}\" has a comma; write a decimal point, and no separators", what, text);
  }
  return {.number = std::abs(number), .digits = rest.substr(0, length), .unit = unit};
}

// Only letter case distinguishes bytes from bits, so bandwidth units are case-sensitive.
const Scales& bandwidth_scales() {
  static const Scales scales = [] {
    const Scales prefixes{{"", 1},         {"k", 1e3L},     {"K", 1e3L},
                          {"M", 1e6L},     {"G", 1e9L},     {"T", 1e12L},
                          {"Ki", 0x1p10L}, {"Mi", 0x1p20L}, {"Gi", 0x1p30L}};
    Scales result{{"mbps", 1e6L}, {"gbps", 1e9L}, {"tbps", 1e12L}};
    for (const auto& [prefix, scale] : prefixes) {
      for (const char* bytes : {"B/s", "Bps"}) result[prefix + bytes] = 8 * scale;
      for (const char* bits : {"bps", "b/s", "bit/s"}) result[prefix + bits] = scale;
    }
    return result;
  }();
  return scales;
}

/// Formats `value` / 10^9 exactly, without trailing zeros.
std::string format_billionths(std::int64_t value) {
  constexpr std::int64_t billion = 1'000'000'000;
  std::string text = fmt::format("{}.{:09}", value / billion, value % billion);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

template <class Number>
bool parse_exact(std::string_view text, Number& value) {
  const std::string_view rest = trim(text);
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
  return error == std::errc() && end == rest.data() + rest.size();
}

}  // namespace

Bandwidth gigabytes_per_second(double rate) {
  return {std::llround(rate * 8e9)};
}

Bandwidth operator*(Bandwidth bandwidth, double factor) {
  const long double bits = static_cast<long double>(bandwidth.bits_per_second) * factor;
  return {std::llround(std::min(bits, 0x1p62L))};
}

Seconds operator/(Bytes size, Bandwidth bandwidth) {
  return Seconds(static_cast<double>(size.count) / bandwidth.bytes_per_second());
}

double microseconds(Seconds time) {
  return time.count() * 1e6;
}

Bandwidth parse_bandwidth(std::string_view text) {
  const Quantity quantity = split_quantity(text, "bandwidth", "25GB/s or 200Gbps");
  if (quantity.unit.empty()) {
    throw InputError("bandwidth \"{0}\" has no unit; write {1}GB/s or {1}Gbps", text,
                     quantity.digits);
  }
  const auto scale = bandwidth_scales().find(quantity.unit);
  if (scale == bandwidth_scales().end()) {
    throw InputError(
        "bandwidth \"{}\" has the unknown unit \"{}\"; write GB/s or MB/s for bytes, Gbps or Mbps "
        "for bits",
        text, quantity.unit);
  }
  const long double bits = quantity.number * scale->second;
  if (bits < 1 || bits > static_cast<long double>(max_bandwidth.bits_per_second)) {
    throw InputError("bandwidth \"{}\" is out of range; it must be positive, from 1bps to 1000Tbps",
                     text);
  }
  return {std::llround(bits)};
}

Seconds parse_time(std::string_view text) {
  static const Scales scales{{"ns", 1e-9L}, {"us", 1e-6L}, {"µs", 1e-6L},
                             {"μs", 1e-6L}, {"ms", 1e-3L}, {"s", 1}};
  const Quantity quantity = split_quantity(text, "time", "1us");
  if (quantity.unit.empty()) {
    throw InputError("time \"{0}\" has no unit; write {1}ns, {1}us, {1}ms or {1}s", text,
                     quantity.digits);
  }
  const auto scale = scales.find(lower(quantity.unit));
  if (scale == scales.end()) {
    throw InputError("time \"{}\" has the unknown unit \"{}\"; write ns, us, ms or s", text,
                     quantity.unit);
  }
  const long double seconds = quantity.number * scale->second;
  if (seconds > limits::longest_time.count())
    throw InputError("time \"{}\" is above the limit of {}s", text, limits::longest_time.count());
  return Seconds(static_cast<double>(seconds));
}

Bytes parse_size(std::string_view text) {
  static const Scales scales{{"", 1},        {"b", 1},         {"k", 0x1p10L}, {"kib", 0x1p10L},
                             {"m", 0x1p20L}, {"mib", 0x1p20L}, {"g", 0x1p30L}, {"gib", 0x1p30L},
                             {"t", 0x1p40L}, {"tib", 0x1p40L}, {"kb", 1e3L},   {"mb", 1e6L},
                             {"gb", 1e9L},   {"tb", 1e12L}};
  const Quantity quantity = split_quantity(text, "size", "4096, 4KiB or 1GiB");
  const auto scale = scales.find(lower(quantity.unit));
  if (scale == scales.end()) {
    throw InputError("size \"{}\" has the unknown unit \"{}\"; write bytes, KiB, MiB or GiB", text,
                     quantity.unit);
  }
  const long double bytes = quantity.number * scale->second;
  if (bytes < 1 || bytes > static_cast<long double>(limits::largest_size.count)) {
    throw InputError("size \"{}\" is out of range; it must be from 1 byte to {}", text,
                     to_string(limits::largest_size));
  }
  if (std::abs(bytes - std::round(bytes)) > 1e-3L) {
    throw InputError("size \"{}\" is not a whole number of bytes; write {}", text,
                     std::llround(bytes));
  }
  return {static_cast<std::uint64_t>(std::llround(bytes))};
}

std::vector<Bytes> parse_sizes(std::string_view text) {
  std::vector<Bytes> sizes;
  std::set<Bytes> seen;
  for (const std::string& item : split(text, ',')) {
    const std::size_t dots = item.find("..");
    const Bytes first = parse_size(item.substr(0, dots));
    const Bytes last = dots == std::string::npos ? first : parse_size(item.substr(dots + 2));
    if (last < first) {
      throw InputError("the range \"{}\" runs backwards; write {}..{}", item, to_string(last),
                       to_string(first));
    }
    for (Bytes size = first; size <= last; size.count *= 2) {
      if (seen.insert(size).second) sizes.push_back(size);
    }
    limits::sizes.check(sizes.size());
  }
  return sizes;
}

int parse_integer(std::string_view text, int least, int most) {
  int value = 0;
  if (!parse_exact(text, value) || value < least || value > most) {
    throw InputError("\"{}\" is not a whole number from {} to {}", text, least, most);
  }
  return value;
}

double parse_number(std::string_view text, double least, double most) {
  double value = 0;
  if (!parse_exact(text, value) || std::isnan(value) || value < least || value > most) {
    throw InputError("\"{}\" is not a number from {} to {}", text, least, most);
  }
  return value;
}

std::string to_string(Bandwidth bandwidth) {
  const std::int64_t bits = bandwidth.bits_per_second;
  return bits % 8 == 0 ? format_billionths(bits / 8) + "GB/s" : format_billionths(bits) + "Gbps";
}

std::string to_string(Seconds time) {
  return fmt::format("{:.15g}us", microseconds(time));
}

std::string to_string(Bytes size) {
  std::uint64_t count = size.count;
  std::string_view unit = "B";
  for (const std::string_view larger : {"KiB", "MiB", "GiB", "TiB"}) {
    if (count == 0 || count % 1024 != 0) break;
    count /= 1024;
    unit = larger;
  }
  return fmt::format("{}{}", count, unit);
}

}  // namespace collsim
