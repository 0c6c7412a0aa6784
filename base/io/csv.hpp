// Reads CSV as spreadsheets save it: separated by commas, semicolons, tabs or blanks, with quotes,
// and with a title above the header. csv_numbers.hpp reads the numbers.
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
  std::string name;  ///< the letters and digits, in lower case
  std::string unit;
};
Heading parse_heading(std::string_view text);

struct CsvColumn {
  std::size_t index = 0;
  std::string unit;
};
/// Maps the role that a reader gives a column, such as "bandwidth", to that column.
using CsvColumns = std::map<std::string, CsvColumn>;

/// Returns the row's cell for `role`, or "" if there is no such column or the row is too short.
std::string cell_in(const CsvRow& row, const CsvColumns& columns, const std::string& role);
/// Throws an InputError if the row has more cells than there are headings.
void check_row_width(const CsvRow& row, std::size_t headings);

struct CsvTable {
  char separator = ',';
  CsvRow header{};
  std::vector<CsvRow> rows{};  ///< without blank lines, comments and repeats of the header
  std::vector<std::size_t> commented{};  ///< line numbers of comments that look like rows
};

using IsHeader = std::function<bool(const std::vector<std::string>&)>;
/// Is called with the number of rows so far, before any row is stored. It may throw to reject the
/// table.
using RowCheck = std::function<void(std::size_t)>;

/// Finds the first line that `is_header` accepts, and returns a table with that header and no rows.
std::optional<CsvTable> find_header(std::string_view text, const IsHeader& is_header);
/// Appends the rows below the table's header in `text`.
void read_rows(std::string_view text, CsvTable& table, const RowCheck& check = {});

/// Returns a note for the user about a non-empty `commented`: a spreadsheet's #N/A also starts with
/// #.
std::string commented_rows_note(const CsvTable& table);

}  // namespace collsim
