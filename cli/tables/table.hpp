// Text in aligned columns, and the format of the numbers in them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace collsim::cli {

enum class Align : std::uint8_t { left, right };

using Row = std::vector<std::string>;

/// Lays the rows out in aligned columns. Columns past the end of `aligns` take its last entry.
/// To fit the screen, the widest of the columns that are aligned left wrap their text.
std::string tabulate(const std::vector<Row>& rows, const std::vector<Align>& aligns);

/// Lays out rows of equal length, each a label and then numbers. Columns that do not fit the screen
/// go to further tables, which repeat the labels.
std::string tabulate_in_blocks(const std::vector<Row>& rows);

/// Formats `value` with at least four significant digits, and no exponent.
std::string rounded(double value);

}  // namespace collsim::cli
