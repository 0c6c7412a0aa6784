// The JSON report of `bound`.
// Its `bound` object, which other reports share, is built in shared_fields.cpp.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "algorithms/bound.hpp"
#include "base/io/json_reader.hpp"

namespace collsim {

Json bound_report_json(const std::string& fabric_name, const Problem& problem, const Bound& bound,
                       std::optional<std::int64_t> trees_per_root);

}  // namespace collsim
