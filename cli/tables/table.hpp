// Text in aligned columns, and the format of the numbers in them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace collsim::cli {

enum class Align : std::uint8_t { left, right };

using Row = std::vector<std::string>;

/// Lays the rows out in aligned columns. Columns past the end of `aligns` take its last entry.
std::string tabulate(const std::vector<Row>& rows, const std::vector<Align>& aligns);

/// Formats `value` with at least four significant digits, and no exponent.
std::string rounded(double value);

}  // namespace collsim::cli
