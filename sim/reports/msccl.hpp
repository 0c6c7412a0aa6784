// The JSON reports of `export` and `verify`. docs/runtimes.md lists their fields.
#pragma once

#include <optional>
#include <string>

#include "algorithms/msccl/export.hpp"
#include "base/io/json_reader.hpp"

namespace collsim {

/// Returns "in-place", "out-of-place" or "both".
std::string placement_of(const msccl::Document& document);

Json export_report(const std::string& fabric_name, const Problem& problem,
                   const std::string& algorithm, const msccl::ExportOptions& options,
                   const std::string& file, const msccl::Export& result);
/// `fault` is what the verifier found wrong, if anything.
Json verify_report(const std::string& file, const msccl::Document& document,
                   const std::optional<std::string>& fault);

}  // namespace collsim
