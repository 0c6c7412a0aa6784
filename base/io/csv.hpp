// Tables as spreadsheets save them: commas, semicolons, tabs or blanks, quotes, and a title above
// the header. csv_numbers.hpp reads their numbers.
#pragma once

#include <functional>
#include <map>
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

struct CsvColumn {
  std::size_t index = 0;
  std::string unit;
};
/// By the role that each has for its reader.
using CsvColumns = std::map<std::string, CsvColumn>;

/// Empty if there is no such column, or the row ends before it.
std::string cell_in(const CsvRow& row, const CsvColumns& columns, const std::string& role);
/// An InputError if the row has more cells than there are headings.
void require_headings(const CsvRow& row, std::size_t headings);

struct CsvTable {
  char separator = ',';
  CsvRow header{};
  std::vector<CsvRow> rows{};  ///< without blank lines, comments and repeats of the header
  std::vector<std::size_t> commented{};  ///< the lines of comments that look like rows
};

using IsHeader = std::function<bool(const std::vector<std::string>&)>;
/// Told the count of rows so far, before any is kept. It may refuse the table.
using RowCheck = std::function<void(std::size_t)>;

/// A table with no rows yet, at the first line that `is_header` accepts, if there is one.
std::optional<CsvTable> find_header(std::string_view text, const IsHeader& is_header);
/// Adds the rows that stand below the table's header in `text`.
void read_rows(std::string_view text, CsvTable& table, const RowCheck& check = {});

/// What to tell the user if `commented` is not empty: a spreadsheet's #N/A starts with # too.
std::string about_commented(const CsvTable& table);

}  // namespace collsim
