#include "sim/sweep/saved_points.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace collsim {
namespace {

/// The object's member, or a JSON null if it is missing.
const Json& member(const Json& object, const char* key) {
  static const Json nothing;
  return object.contains(key) ? object[key] : nothing;
}

bool is_figure(const Json& value) {
  return value.is_null() || (value.is_number() && value >= 0 && value < 1e100);
}

bool is_result(const Json& result, const Json& size) {
  return member(result, "algorithm").is_string() && member(result, "size_bytes") == size &&
         member(result, "time_us").is_number() && is_figure(result["time_us"]) &&
         result.contains("algbw_GBps") && is_figure(result["algbw_GBps"]) &&
         std::ranges::none_of(result, [](const Json& value) { return value.is_array(); });
}

bool is_point(const Json& record) {
  const Json& size = member(record, "size_bytes");
  return size.is_number_unsigned() && record.size() == 2 &&
         (member(record, "failed").is_string() || member(record, "skipped").is_string() ||
          is_result(member(record, "result"), size));
}

/// Parses "p/q" or "p".
std::optional<Rate> parse_rate(const std::string& text) {
  constexpr std::size_t max_digits = 38;
  std::vector<Int128> parts;
  for (const std::string& digits : split(text, '/')) {
    if (digits.size() > max_digits || digits.find_first_not_of("0123456789") != std::string::npos)
      return std::nullopt;
    Int128& part = parts.emplace_back();
    for (const char digit : digits) part = (part * 10) + (digit - '0');
  }
  if (parts.size() == 1) parts.push_back(1);
  if (parts.size() != 2 || parts[0] == 0 || parts[1] == 0) return std::nullopt;
  return Rate(parts[0], parts[1]);
}

}  // namespace

SavedPoints read_saved_points(const std::vector<Json>& records, std::size_t old) {
  SavedPoints points;
  for (std::size_t i = 0; i < records.size(); ++i) {
    if (!is_point(records[i]) || (i < old && records[i].contains("failed"))) continue;
    Json& point = points[records[i]["size_bytes"].get<std::uint64_t>()];
    if (!point.contains("result")) point = records[i];
  }
  return points;
}

std::optional<SavedBound> read_saved_bound(const std::vector<Json>& records) {
  for (const Json& record : records) {
    if (!record.contains("algbw_GBps") || !is_figure(record["algbw_GBps"])) continue;
    if (record["algbw_GBps"].is_null()) return SavedBound{record, std::nullopt};
    const Json& exact = member(record, "algbw_bits_per_second");
    if (const std::optional<Rate> rate =
            parse_rate(exact.is_string() ? exact.get<std::string>() : ""))
      return SavedBound{record, rate};
  }
  return std::nullopt;
}

}  // namespace collsim
