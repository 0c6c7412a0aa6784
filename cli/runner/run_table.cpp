// The table that `collsim run` prints.
#include <fmt/format.h>

#include "base/error.hpp"
#include "base/io/json.hpp"
#include "base/text.hpp"
#include "cli/runner/run.hpp"
#include "cli/tables/skipped_lines.hpp"
#include "cli/tables/table.hpp"
#include "validation/runner/job.hpp"

namespace collsim::cli {

std::string run_table(const Json& report) {
  const auto text = [](const Json& value) { return value.get<std::string>(); };
  const Json& inputs = report.at("inputs");
  const std::string title =
      fmt::format("{} of {} ({}), {} on {}; {}, buffers on {}\n\n", text(report.at("collective")),
                  text(inputs.at("type")), text(inputs.at("op")),
                  counted(report.at("ranks"), "rank"), counted(report.at("hosts"), "host"),
                  text(report.at("library")), text(report.at("device_name")));
  std::vector<Row> rows{{"size", "algorithm", "slices", "time us", "min us", "max us", "algbw GB/s",
                         "busbw GB/s", "wrong"}};
  for (const Json& result : report.at("results")) {
    Row row{to_string(Bytes{result.at("size_bytes")}), text(result.at("algorithm")),
            result.contains("options") ? json_text(result["options"].at("slices")) : "-"};
    for (const char* key : {"time_us", "min_us", "max_us", "algbw_GBps", "busbw_GBps"})
      row.push_back(rounded(result.at(key)));
    row.push_back(json_text(result.at("wrong")));
    rows.push_back(std::move(row));
  }
  std::vector<real::Skip> skipped;
  for (const Json& skip : report.at("skipped"))
    skipped.push_back({text(skip.at("algorithm")), text(skip.at("reason"))});
  return title + tabulate(rows, {Align::right, Align::left, Align::right}) +
         skipped_lines(skipped) +
         (report.contains("failure") ? "The run failed before it had finished.\n" : "");
}

}  // namespace collsim::cli
