// Reads numbers as spreadsheets write them. "1.600" is 1.6 in one country and 1600 in another, so
// the table's other cells decide.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/io/csv.hpp"

namespace collsim {

class CsvNumbers {
 public:
  /// `quantities` and `counts` are the roles of the numeric columns. A cell in `counts` has no
  /// fraction unless it gives a unit.
  CsvNumbers(const CsvTable& table, const CsvColumns& columns,
             const std::vector<std::string>& quantities, const std::vector<std::string>& counts);

  /// Returns the row's cell with a decimal point, without thousands separators, and with any unit
  /// kept. Throws an InputError if a point or a comma in the cell is ambiguous.
  std::string plain(const CsvRow& row, const std::string& role) const;

 private:
  /// The decimal marks that unambiguous cells use. Both are set if the cells disagree.
  struct DecimalMarks {
    bool point = false;
    bool comma = false;
  };
  struct Column {
    std::size_t index = 0;
    bool counts = false;
    DecimalMarks marks{};
  };

  char decimal_mark(const std::string& cell, char mark, const Column& column) const;

  char separator_;
  std::map<std::string, Column> columns_;
  DecimalMarks marks_;  // over all columns
};

}  // namespace collsim
