#include "validation/prediction/correct_results.hpp"

#include <fmt/format.h>

#include "base/error.hpp"

namespace collsim::real {

RunRecord read_correct_results(const Json& report) {
  RunRecord record = parse_run_record(report);
  const auto is_wrong = [](const RunRecord::Result& result) { return result.wrong_elements > 0; };
  for (const RunRecord::Result& result : record.results) {
    if (!is_wrong(result)) continue;
    const Observation& wrong = result.observation;
    record.skipped.push_back(
        {fmt::format("{} at {}", wrong.algorithm, to_string(wrong.size)), "it gave wrong values"});
  }
  std::erase_if(record.results, is_wrong);
  if (record.results.empty() && !record.failure.empty()) throw RunError("{}", record.failure);
  return record;
}

}  // namespace collsim::real
