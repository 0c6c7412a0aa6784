#include "cli/tables/msccl_summary.hpp"

#include <fmt/format.h>

#include "algorithms/msccl/import.hpp"
#include "algorithms/msccl/sizes.hpp"
#include "base/text.hpp"
#include "cli/tables/table.hpp"
#include "sim/reports/msccl.hpp"

namespace collsim::cli {
namespace {

std::string sizes_served(const msccl::Document& document) {
  const std::optional<Bytes> max_size = msccl::max_size_of(document);
  std::string text = to_string(Bytes{document.min_bytes.value_or(0)}) +
                     (max_size ? " to " + to_string(*max_size) : " or more");
  if (document.chunks_per_loop > 1)
    text += fmt::format(", in multiples of {} elements", document.chunks_per_loop);
  return text;
}

std::string scratch_needed(const msccl::Document& document) {
  constexpr Bytes gibibyte{1 << 30};
  const std::optional<Bytes> max_size = msccl::max_size_of(document);
  if (msccl::scratch_at(document, gibibyte).count == 0) return "none";
  const Bytes scratch = msccl::scratch_at(document, max_size.value_or(gibibyte));
  return fmt::format("{:.4g} GiB a GPU {}", static_cast<double>(scratch.count) / gibibyte.count,
                     max_size ? "at the greatest size" : "for each GiB of a call");
}

}  // namespace

std::string msccl_summary(const std::string& file, const msccl::Document& document) {
  const msccl::Usage usage = msccl::usage_of(document);
  const bool one_host = is_rooted(parse_collective(document.collective)) &&
                        msccl::parse_protocol(document.protocol) == "Simple";
  std::vector<Row> rows{
      {"placement:", placement_of(document)},
      {"protocol:", document.protocol +
                        (one_host ? "; for one host, since it would hang across a network" : "")},
      {"sizes:", sizes_served(document)},
      {"scratch:", scratch_needed(document)},
      {"uses:", fmt::format("{} a loop, {}, up to {} a rank and {} a block",
                            counted(document.chunks_per_loop, "chunk"),
                            counted(document.channels, "channel"), counted(usage.blocks, "block"),
                            counted(usage.steps, "step"))}};
  for (const msccl::Runtime& runtime : msccl::runtimes) {
    const std::optional<std::string> reason = msccl::reason_not_loadable(document, runtime);
    rows.push_back(
        {fmt::format("{}:", runtime.name), reason ? "does not fit; it " + *reason : "fits"});
  }
  const Rank root = msccl::root_of(document);
  return fmt::format("{}: a verified {} on {}{}\n{}", file,
                     to_string(parse_collective(document.collective)),
                     counted(document.gpus.size(), "rank"),
                     root.valid() ? fmt::format(", for root {} only", root.value) : "",
                     tabulate(rows, {Align::left}));
}

}  // namespace collsim::cli
