#include "base/io/csv_numbers.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsim {
namespace {

struct Numeral {
  std::string digits;  ///< including points and commas
  std::string rest;    ///< an exponent, a unit, or both
};

Numeral numeral_of(std::string cell) {
  // French spreadsheets group digits with thin spaces, and Swiss ones with apostrophes.
  for (const std::string_view mark : {"\u202F", "\u2009", "\u2019"}) {
    if (cell.find(mark) != std::string::npos) boost::replace_all(cell, mark, " ");
  }
  std::string text;
  const auto digit = [&](std::size_t i) {
    return i < cell.size() && cell[i] >= '0' && cell[i] <= '9';
  };
  for (std::size_t at = 0; at < cell.size(); ++at) {  // 1 024 and 1'024
    if ((cell[at] != ' ' && cell[at] != '\'') || at == 0 || !digit(at - 1) || !digit(at + 1))
      text += cell[at];
  }
  const std::size_t length = std::min(text.find_first_not_of("0123456789.,"), text.size());
  return {text.substr(0, length), text.substr(length)};
}

char other_mark(char mark) {
  return mark == '.' ? ',' : '.';
}

/// True if each `mark` is followed by three digits, as a thousands separator would be.
bool has_thousands_grouping(std::string_view digits, char mark) {
  const std::size_t first = digits.find(mark);
  if (first == 0 || first > 3 || digits[0] == '0' || (digits.size() - first) % 4 != 0) return false;
  for (std::size_t at = first; at < digits.size(); ++at) {
    if ((digits[at] == mark) != ((at - first) % 4 == 0)) return false;
  }
  return true;
}

/// Returns the decimal mark that the number alone implies, or 0 if it implies none.
char implied_decimal_mark(const Numeral& number, bool is_count) {
  const std::string& digits = number.digits;
  const std::size_t last = digits.find_last_of(".,");
  if (last == std::string::npos) return 0;
  const char mark = digits[last];
  const bool exponent = lower(number.rest).starts_with('e');
  if (exponent || digits.find(other_mark(mark)) != std::string::npos ||
      !has_thousands_grouping(digits, mark))
    return mark;
  // A script may print the count 512 as 512.000.
  const bool cannot_be_fraction = is_count && number.rest.empty() && !digits.ends_with("000");
  return cannot_be_fraction || digits.find(mark) != last ? other_mark(mark) : '\0';
}

}  // namespace

CsvNumbers::CsvNumbers(const CsvTable& table, const CsvColumns& columns,
                       const std::vector<std::string>& quantities,
                       const std::vector<std::string>& counts)
    : separator_(table.separator) {
  for (const auto& [role, place] : columns) {
    Column column{place.index, std::ranges::count(counts, role) > 0};
    if (!column.counts && std::ranges::count(quantities, role) == 0) continue;
    for (const CsvRow& row : table.rows) {
      if (column.index >= row.cells.size()) continue;
      const char mark = implied_decimal_mark(numeral_of(row.cells[column.index]), column.counts);
      if (mark == '.') column.marks.point = marks_.point = true;
      if (mark == ',') column.marks.comma = marks_.comma = true;
    }
    columns_.emplace(role, column);
  }
}

char CsvNumbers::decimal_mark(const std::string& cell, char mark, const Column& column) const {
  const DecimalMarks shown = column.marks.point || column.marks.comma ? column.marks : marks_;
  if (shown.point != shown.comma) return shown.point ? '.' : ',';
  // Semicolon-separated files come from locales with a decimal comma.
  const char usual = separator_ == ';' ? ',' : '.';
  if (!shown.point && (column.counts ? mark != usual : mark == usual)) return usual;
  throw InputError(
      "the {} in \"{}\" may mark decimals or thousands, and {}; remove it if it marks thousands, "
      "or else add a 0 to the decimals",
      mark == '.' ? "point" : "comma", cell,
      shown.point ? "other cells show both" : "no other cell shows which");
}

std::string CsvNumbers::plain(const CsvRow& row, const std::string& role) const {
  const auto found = columns_.find(role);
  if (found == columns_.end() || found->second.index >= row.cells.size()) return "";
  const Column& column = found->second;
  const std::string& cell = row.cells[column.index];
  Numeral number = numeral_of(cell);
  if (const std::size_t last = number.digits.find_last_of(".,"); last != std::string::npos) {
    char mark = implied_decimal_mark(number, column.counts);
    if (mark == 0) mark = decimal_mark(cell, number.digits[last], column);
    std::erase(number.digits, other_mark(mark));
    std::ranges::replace(number.digits, ',', '.');
  }
  return number.digits + number.rest;
}

}  // namespace collsim
