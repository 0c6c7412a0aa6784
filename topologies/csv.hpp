// Tables as spreadsheets save them: commas, semicolons, tabs or blanks, quotes, a title above the
// header, and decimal commas.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace collsim {

struct CsvRow {
  std::size_t line = 0;
  std::vector<std::string> cells;
};

/// A column's heading. "Time (us)" has the name "time" and the unit "us".
struct Heading {
  std::string name;  ///< its letters and digits, in lower case
  std::string unit;
};
Heading parse_heading(std::string_view text);

struct CsvTable {
  char separator = ',';
  CsvRow header;
  std::vector<CsvRow> rows;  ///< without blank lines, comments and repeats of the header
};

/// The table below the first line that `is_header` accepts, if there is one.
std::optional<CsvTable> find_table(
    std::string_view text, const std::function<bool(const std::vector<std::string>&)>& is_header);

/// A quantity with a decimal point for a decimal comma, and no separators of thousands. An
/// InputError where a comma could be either. `whole` says that it cannot have decimals.
std::string plain_number(std::string_view cell, char separator, bool whole = false);

}  // namespace collsim
