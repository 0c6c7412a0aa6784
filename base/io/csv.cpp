#include "base/io/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/error.hpp"
#include "base/io/text_file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace collsim {
namespace {

std::vector<std::string> split_cells(std::string_view line, char separator) {
  if (separator == ' ') return words_of(line);
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (quoted && line.substr(i, 2) == "\"\"") {
      cells.back() += line[i++];
    } else if (line[i] == '"') {
      quoted = !quoted;
    } else if (line[i] == separator && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += line[i];
    }
  }
  // Fixed-width exports pad a cell with zero bytes.
  for (std::string& cell : cells)
    cell = std::string(trim(std::string_view(cell).substr(0, cell.find_last_not_of('\0') + 1)));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

/// Removes and returns the next record: one line, or several if a quoted cell spans them. A quote
/// that is not closed soon is treated as a stray character.
std::optional<std::string_view> take_record(std::string_view& text, char separator) {
  constexpr std::size_t max_cell_bytes = 4096;
  const std::string_view all = text;
  std::optional<std::string_view> record = take_line(text);
  if (!record || separator == ' ' || trim(*record).starts_with('#')) return record;
  std::string_view unclosed = *record;
  while (std::ranges::count(unclosed, '"') % 2 == 1) {
    const std::string_view lookahead = text.substr(0, max_cell_bytes);
    std::size_t quote = lookahead.find('"');
    while (quote != std::string_view::npos && lookahead.substr(quote, 2) == "\"\"")
      quote = lookahead.find('"', quote + 2);
    const bool opened = unclosed.starts_with('"') ||
                        unclosed.find(std::string{separator, '"'}) != std::string_view::npos;
    if (!opened || quote == std::string_view::npos) break;
    std::string_view after = text.substr(quote + 1);
    if (!after.empty() && after.front() != separator && after.front() != '\n') break;
    unclosed = take_line(after).value_or(after);
    text = after;
    record = all.substr(0, unclosed.data() + unclosed.size() - all.data());
  }
  return record;
}

std::optional<CsvTable> find_header_with(std::string_view text, std::string_view separators,
                                         const IsHeader& is_header) {
  constexpr std::size_t max_title_lines = 200;
  constexpr std::size_t max_header_bytes = 1 << 18;
  std::size_t number = 0;
  for (std::size_t title = 0; const auto line = take_line(text);) {
    ++number;
    if (line->empty()) continue;
    if (++title == max_title_lines) break;
    if (line->size() > max_header_bytes) continue;
    for (const char separator : separators) {
      if (std::vector<std::string> cells = split_cells(*line, separator); is_header(cells)) {
        limits::columns.check(cells.size());
        return CsvTable{separator, {number, std::move(cells)}};
      }
    }
  }
  return std::nullopt;
}

/// Checks the table against the limits before parsing, as cells take far more memory than their
/// text.
void check_table_size(std::string_view text, char separator, const RowCheck& check) {
  std::size_t rows = 0;
  std::size_t cells = 0;
  while (const auto whole = take_line(text)) {
    const std::string_view line = trim(*whole);
    if (line.empty() || line.starts_with('#')) continue;
    if (check) check(++rows);
    cells += separator == ' ' ? words_of(line).size() : 1 + std::ranges::count(*whole, separator);
    limits::values.check(cells);
  }
}

/// True if a line that starts with # would be a data row without the #.
bool looks_like_row(const std::vector<std::string>& cells, const CsvTable& table) {
  return cells.size() <= table.header.cells.size() &&
         std::any_of(cells.begin() + 1, cells.end(),
                     [](const std::string& cell) { return cell.find_first_of("0123456789") == 0; });
}

}  // namespace

Heading parse_heading(std::string_view text) {
  Heading heading;
  const std::size_t open = std::min(text.find_first_of("(["), text.size());
  for (const char letter : lower(text.substr(0, open))) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0) heading.name += letter;
  }
  const std::string_view rest = text.substr(std::min(open + 1, text.size()));
  heading.unit = trim(rest.substr(0, rest.find_first_of(")]")));
  return heading;
}

std::string cell_in(const CsvRow& row, const CsvColumns& columns, const std::string& role) {
  const auto column = columns.find(role);
  return column == columns.end() || column->second.index >= row.cells.size()
             ? ""
             : row.cells[column->second.index];
}

void check_row_width(const CsvRow& row, std::size_t headings) {
  if (row.cells.size() <= headings) return;
  throw InputError("{} cells under {} headings; is a decimal comma taken for a separator?",
                   row.cells.size(), headings);
}

std::optional<CsvTable> find_header(std::string_view text, const IsHeader& is_header) {
  // Try blanks as separators last, or a title such as "Size and time" would be taken for the
  // header.
  std::optional<CsvTable> table = find_header_with(text, ";\t,|", is_header);
  if (!table) table = find_header_with(text, " ", is_header);
  return table;
}

void read_rows(std::string_view text, CsvTable& table, const RowCheck& check) {
  std::size_t number = 0;
  for (; number < table.header.line; ++number) take_line(text);
  check_table_size(text, table.separator, check);
  for (std::size_t next = number + 1; const auto line = take_record(text, table.separator);) {
    number = std::exchange(next, next + 1 + std::ranges::count(*line, '\n'));
    std::vector<std::string> cells = split_cells(*line, table.separator);
    if (cells.empty() || cells[0].starts_with("```") || cells == table.header.cells) continue;
    if (!cells[0].starts_with('#')) {
      cells.shrink_to_fit();
      table.rows.push_back({number, std::move(cells)});
    } else if (looks_like_row(cells, table)) {
      table.commented.push_back(number);
    }
  }
}

std::string commented_rows_note(const CsvTable& table) {
  constexpr std::size_t max_listed = 8;
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < std::min(table.commented.size(), max_listed); ++i)
    lines.push_back(std::to_string(table.commented[i]));
  return fmt::format("{} left out for starting with #: line {}{}",
                     counted(table.commented.size(), "row"), listed(lines),
                     table.commented.size() > max_listed ? " and more" : "");
}

}  // namespace collsim
