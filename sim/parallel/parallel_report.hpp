// The report of `compare --parallel`. docs/collectives.md lists its fields.
#pragma once

#include <string>

#include "base/io/json_reader.hpp"
#include "sim/parallel/parallel_comparison.hpp"
#include "sim/parallel/parallel_layout.hpp"

namespace collsim {

/// The fields that a result of the summary has beyond those of result_json.
Json slowest_group_json(const ParallelComparison& comparison, std::size_t result);

/// The report of `compare` for the summary, plus `parallel`.
Json parallel_report(const std::string& fabric_name, const CompareRequest& request,
                     const ParallelLayout& layout, const ParallelComparison& comparison);

}  // namespace collsim
