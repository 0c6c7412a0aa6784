#include "cli/tables/plan_summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <filesystem>

#include "base/text.hpp"
#include "cli/tables/skipped_lines.hpp"
#include "cli/tables/time_range.hpp"
#include "sim/reports/mscclpp.hpp"

namespace collsim::cli {
namespace {

/// Rounds down, so that a limit is never overstated.
std::string about(Bytes size) {
  constexpr std::array units{"bytes", "KiB", "MiB", "GiB"};
  auto value = static_cast<double>(size.count);
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < units.size(); ++unit) value /= 1024;
  return fmt::format("{:g} {}", std::floor(value * 100) / 100, units.at(unit));
}

std::string greatest_size(Bytes size) {
  if (std::has_single_bit(size.count + 1) && size.count > 1)
    return "below " + to_string(Bytes{size.count + 1});
  const std::string exact = to_string(size);
  constexpr std::size_t readable = 7;
  return exact.size() > readable ? about(size) : exact;
}

std::string left_to_nccl(const DeployedSize& row) {
  return row.obstacle.empty() ? "NCCL" : "NCCL, as " + row.obstacle;
}

std::string deployment_answer(const Problem& problem, const Deployment& deployment) {
  std::vector<double> gains;
  for (const DeployedSize& row : deployment.sizes) {
    if (row.band) gains.push_back(row.gain());
  }
  if (gains.empty() &&
      !std::ranges::all_of(deployment.sizes, &std::string::empty, &DeployedSize::obstacle))
    return "No file was written. At some sizes an algorithm may beat NCCL, but no file serves "
           "them.\n";
  if (gains.empty()) {
    return fmt::format("No file beats NCCL's {} by {:.0f}% at these sizes, so none was written.\n",
                       to_string(problem.collective()), 100 * (least_deployed_gain - 1));
  }
  const auto [least, most] = std::ranges::minmax(gains);
  return fmt::format("{} for {}: {} times as fast as NCCL at {} of {}.\n",
                     counted(deployment.bands.size(), "file"), to_string(problem.collective()),
                     gains.size() == 1 ? fmt::format("{:.2f}", most)
                                       : fmt::format("{:.2f} to {:.2f}", least, most),
                     gains.size(), counted(deployment.sizes.size(), "size"));
}

}  // namespace

std::string plan_summary(const std::string& file, const mscclpp::Document& plan, Rank root,
                         const std::vector<Row>& more) {
  const Bytes scratch = plan.scratch_at(plan.largest_size());
  std::vector<std::string_view> channels;
  for (const auto type : plan.channel_types()) channels.push_back(mscclpp::name_of(type));
  std::vector<Row> rows{
      {"placement:", placement_name(plan.in_place)},
      {"protocol:", plan.protocol()},
      {"sizes:", fmt::format("{} to {}, in multiples of {}", to_string(plan.min_size),
                             greatest_size(plan.largest_size()), to_string(plan.size_multiple()))},
      {"scratch:", scratch.count == 0 ? "none" : about(scratch) + " a GPU at the greatest size"},
      {"uses:",
       fmt::format("up to {} a rank and {} a block", counted(plan.most_blocks(), "thread block"),
                   counted(plan.most_operations(), "operation"))},
      {"channels:", channels.empty() ? "none" : fmt::format("{}", fmt::join(channels, ", "))}};
  rows.insert(rows.end(), more.begin(), more.end());
  return fmt::format(
      "{}: a verified {} on {} for MSCCL++{}\n{}", file, to_string(plan.collective),
      counted(plan.gpus.size(), "rank"),
      is_rooted(plan.collective) ? fmt::format(", for root {} only", root.value) : "",
      tabulate(rows, {Align::left}));
}

std::string deployment_tables(const Problem& problem, const Deployment& deployment,
                              const std::vector<std::string>& files) {
  const auto name_of = [&](std::size_t band) {
    return std::filesystem::path(files[band]).filename().string();
  };
  std::vector<Row> bands{{"file", "from", "to", "multiples of", "blocks", "protocol", "algorithm"}};
  for (std::size_t next = 0; const Band& band : deployment.bands) {
    bands.push_back({name_of(next++), to_string(band.min_size), greatest_size(band.max_size),
                     to_string(band.file->size_multiple), std::to_string(band.file->thread_blocks),
                     band.file->protocol, band.file->algorithm});
  }
  std::vector<Row> sizes{{"size", "NCCL us", "NCCL's range us", "file us", "gain", "served by"}};
  bool any_unsure = false;
  for (const DeployedSize& row : deployment.sizes) {
    const NcclDetails range = row.nccl.nccl.value_or(NcclDetails{});
    const bool unsure = row.band && row.time >= range.low;
    any_unsure = any_unsure || unsure;
    sizes.push_back({to_string(row.nccl.size), rounded(microseconds(row.nccl.time)),
                     time_range(range.low, range.high),
                     row.band ? rounded(microseconds(row.time)) : "",
                     row.band ? fmt::format("{:.2f}x{}", row.gain(), unsure ? "?" : " ") : "",
                     row.band ? name_of(*row.band) : left_to_nccl(row)});
  }
  using enum Align;
  return deployment_answer(problem, deployment) +
         (deployment.bands.empty()
              ? ""
              : "\n" + tabulate(bands, {left, right, right, right, right, left})) +
         "\n" + tabulate(sizes, {right, right, right, right, right, left}) +
         (any_unsure ? "? inside NCCL's range, so measure both before you rely on the gain\n"
                     : "") +
         skipped_lines(deployment.skipped);
}

}  // namespace collsim::cli
