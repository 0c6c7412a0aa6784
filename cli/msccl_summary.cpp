#include "cli/msccl_summary.hpp"

#include "cli/table.hpp"
#include "sim/msccl_report.hpp"
#include "topologies/text.hpp"

namespace collsim::cli {

std::string msccl_summary(const std::string& file, const msccl::Document& document) {
  const msccl::Usage usage = msccl::usage_of(document);
  std::vector<Row> rows{
      {"placement:", placement_of(document)},
      {"protocol:", document.protocol},
      {"uses:", fmt::format("{} a loop, {}, up to {} a rank and {} a block",
                            counted(document.chunks_per_loop, "chunk"),
                            counted(document.channels, "channel"), counted(usage.blocks, "block"),
                            counted(usage.steps, "step"))}};
  for (const msccl::Runtime& runtime : msccl::runtimes) {
    const std::optional<std::string> reason = msccl::refusal(document, runtime);
    rows.push_back(
        {fmt::format("{}:", runtime.name), reason ? "does not fit; it " + *reason : "fits"});
  }
  return fmt::format("{}: a verified {} on {}\n{}", file,
                     to_string(parse_collective(document.collective)),
                     counted(document.gpus.size(), "rank"), tabulate(rows, {Align::left}));
}

}  // namespace collsim::cli
