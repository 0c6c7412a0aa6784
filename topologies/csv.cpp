#include "topologies/csv.hpp"

#include <algorithm>
#include <cctype>

#include "topologies/error.hpp"
#include "topologies/text.hpp"
#include "topologies/text_file.hpp"

namespace collsim {
namespace {

std::vector<std::string> cells_of(std::string_view line, char separator) {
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
  for (std::string& cell : cells) cell = std::string(trim(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

/// Whether each `mark` has three digits after it, as a separator of thousands would.
bool in_thousands(const std::string& digits, char mark) {
  const std::vector<std::string> groups = split(digits, mark);
  return groups.size() > 1 && !groups[0].empty() && groups[0].size() <= 3 && groups[0][0] != '0' &&
         std::all_of(groups.begin() + 1, groups.end(),
                     [](const std::string& group) { return group.size() == 3; });
}

std::optional<CsvTable> find_divided(
    std::string_view text, std::string_view separators,
    const std::function<bool(const std::vector<std::string>&)>& is_header) {
  constexpr std::size_t longest_title = 200;
  std::optional<CsvTable> table;
  for (std::size_t number = 1; !text.empty() && (table || number < longest_title); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (table) {
      std::vector<std::string> cells = cells_of(line, table->separator);
      if (cells.empty() || cells[0].starts_with('#') || cells[0].starts_with("```") ||
          cells == table->header.cells)
        continue;
      table->rows.push_back({number, std::move(cells)});
      continue;
    }
    for (const char separator : separators) {
      if (std::vector<std::string> cells = cells_of(line, separator); !table && is_header(cells))
        table = {separator, {number, std::move(cells)}, {}};
    }
  }
  return table;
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

std::optional<CsvTable> find_table(
    std::string_view text, const std::function<bool(const std::vector<std::string>&)>& is_header) {
  // Blanks come last, or a title such as "Size and time" would be taken for the header.
  std::optional<CsvTable> table = find_divided(text, ";\t,|", is_header);
  if (!table) table = find_divided(text, " ", is_header);
  return table;
}

std::string plain_number(std::string_view cell, char separator, bool whole) {
  std::string text(cell);
  for (std::size_t at = 1; at + 1 < text.size(); ++at) {  // 1 024 and 1'024
    const auto digit = [&](std::size_t i) { return text[i] >= '0' && text[i] <= '9'; };
    if ((text[at] == ' ' || text[at] == '\'') && digit(at - 1) && digit(at + 1)) text.erase(at, 1);
  }
  const std::size_t length = std::min(text.find_first_not_of("0123456789.,"), text.size());
  std::string digits = text.substr(0, length);
  const std::size_t comma = digits.rfind(',');
  const std::size_t point = digits.rfind('.');
  if (comma != std::string::npos && point != std::string::npos) {
    std::erase(digits, comma < point ? ',' : '.');
  } else if (const char mark = comma == std::string::npos ? '.' : ','; in_thousands(digits, mark)) {
    // A file that semicolons divide comes from where commas are decimal.
    if ((whole && length == text.size()) || std::ranges::count(digits, mark) > 1) {
      std::erase(digits, mark);
    } else if (mark == ',' && separator != ';') {
      throw InputError(
          "the comma in \"{}\" may mark decimals or thousands; write a decimal point, and no "
          "separators",
          cell);
    }
  }
  std::ranges::replace(digits, ',', '.');
  return digits + text.substr(length);
}

}  // namespace collsim
