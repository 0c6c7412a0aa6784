#include "validation/calibration/tuner_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

namespace collsim {
namespace {

void add_rows(const Layout& layout, const NcclCosts& costs, Collective collective,
              std::vector<TunerRow>& rows) {
  constexpr std::uint64_t largest = std::uint64_t{1} << 40;
  constexpr double worth_a_change = 0.99;
  const auto call = [&](std::uint64_t size) { return Call{collective, {size}}; };
  const auto time = [&](std::uint64_t size, Method method) {
    return predict(layout, costs, call(size), method).time;
  };
  const std::vector<Method> methods = methods_for(layout, call(1), costs.choices);
  const auto fastest = [&](std::uint64_t size) {
    return std::ranges::min(methods, {}, [&](Method method) { return time(size, method); });
  };
  rows.push_back({.collective = collective, .method = fastest(1)});
  for (std::uint64_t size = 1; size < largest; size += (size + 7) / 8) {
    const Method now = rows.back().method;
    if (const Method next = fastest(size); time(size, next) < time(size, now) * worth_a_change) {
      std::uint64_t low = rows.back().least_bytes;
      std::uint64_t high = size;
      while (high - low > 1) {
        const std::uint64_t middle = low + ((high - low) / 2);
        (time(middle, next) < time(middle, now) ? high : low) = middle;
      }
      rows.back().most_bytes = low;
      rows.push_back({.collective = collective, .least_bytes = high, .method = next});
    }
    const Method own = nccl_favourite(layout, call(size), methods);
    rows.back().gain = std::max(rows.back().gain, time(size, own) / time(size, rows.back().method));
  }
  // A size that no row matches would get a single channel.
  rows.back().most_bytes = std::numeric_limits<std::int64_t>::max();
}

}  // namespace

std::vector<TunerRow> tune(const Layout& layout, const NcclCosts& costs) {
  std::vector<TunerRow> rows;
  for (const Collective collective : all_collectives) {
    // The tuner would read "alltoall" as allreduce.
    if (collective != Collective::alltoall) add_rows(layout, costs, collective, rows);
  }
  return rows;
}

std::string tuner_file(const Layout& layout, std::span<const TunerRow> rows) {
  // Channels are 0, which leaves them to NCCL; -1 would mean one.
  std::string text;
  for (const TunerRow& row : rows) {
    text += fmt::format("{},{},{},{},{},0,{},{}\n", to_string(row.collective), row.least_bytes,
                        row.most_bytes, to_string(row.method.algorithm),
                        to_string(row.method.protocol), layout.boxes, layout.ranks);
  }
  // The plugin passes over a row whose method a call cannot use, such as NVLS for a product.
  for (const Collective collective : all_collectives) {
    const auto optional = [&](const TunerRow& row) {
      return row.collective == collective && (to_string(row.method.algorithm).starts_with("nvls") ||
                                              to_string(row.method.protocol) == "ll128");
    };
    if (std::ranges::none_of(rows, optional)) continue;
    text += fmt::format("{},0,{},ring,simple,0,{},{}\n", to_string(collective),
                        std::numeric_limits<std::int64_t>::max(), layout.boxes, layout.ranks);
  }
  return text;
}

}  // namespace collsim
