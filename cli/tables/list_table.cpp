#include "cli/tables/list_table.hpp"

#include <fmt/format.h>

#include "algorithms/builtin/nccl.hpp"
#include "base/text.hpp"
#include "cli/tables/table.hpp"
#include "cli/tables/wrapping.hpp"
#include "topologies/presets.hpp"

namespace collsim::cli {
namespace {

std::string list_entry(const std::string& name, const std::string& summary,
                       const std::vector<OptionInfo>& options) {
  std::vector<Row> rows;
  rows.reserve(options.size());
  for (const OptionInfo& option : options) {
    rows.push_back({fmt::format("    {}={}", option.key, option.fallback), option.help});
  }
  return wrapped(fmt::format("\n  {}: {}", name, summary), 6) + tabulate(rows, {Align::left});
}

}  // namespace

std::string list_table() {
  std::string text =
      "Presets, for FABRIC. Write NAME:key=value,... or, for the first key, NAME:value.\n";
  for (const Preset& preset : presets())
    text += list_entry(preset.name, preset.summary, preset.options);
  text += "\nAlgorithms, for --algorithm, are written the same way.\n";
  for (const Algorithm& algorithm : algorithms_and_nccl()) {
    std::vector<std::string> names;
    names.reserve(algorithm.collectives.size());
    for (const Collective collective : algorithm.collectives)
      names.push_back(to_string(collective));
    text +=
        list_entry(algorithm.name, fmt::format("{}\n    for {}", algorithm.summary, listed(names)),
                   algorithm.describe_options());
  }
  return text;
}

}  // namespace collsim::cli
