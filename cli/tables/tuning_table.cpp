#include "cli/tables/tuning_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "cli/tables/table.hpp"
#include "cli/tables/wrapping.hpp"

namespace collsim::cli {

std::string tuning_table(const Profile& profile, std::span<const TunerShape> shapes) {
  const TunerShape& first = shapes.front();
  std::vector<Row> table{{"collective", "from bytes", "method", "gain over NCCL's choice, up to"}};
  for (const TunerRow& row : first.rows) {
    table.push_back({to_string(row.collective), std::to_string(row.min_bytes),
                     to_string(row.method), fmt::format("{:.2f}x", row.gain)});
  }
  const auto exact_shapes = std::ranges::count_if(
      shapes, [](const TunerShape& shape) { return shape.ranks != TunerShape::any; });
  std::string pat;
  for (const TunerRow& row : first.pat_rows) {
    pat += fmt::format("From {} to {} bytes, {} keeps NCCL's own choice of PAT where it can.\n",
                       row.min_bytes, row.max_bytes, to_string(row.collective));
  }
  using enum Align;
  return wrapped(fmt::format(
      "Predicted with profile {}\n{}\n{}These rows are for {} on {}.\nThe file also covers {} "
      "of communicator on this fabric, and has wildcards for the rest.\n",
      profile.name, tabulate(table, {left, right, left, right}), pat, counted(first.ranks, "rank"),
      counted(first.nodes, "node"), counted(exact_shapes - 1, "other shape")));
}

}  // namespace collsim::cli
