// Numbers as spreadsheets write them. "1.600" is 1.6 in one country and 1600 in another, so the
// table's other cells decide.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/io/csv.hpp"

namespace collsim {

class CsvNumbers {
 public:
  /// The roles of the columns that hold numbers. Those in `counts` have no fractions, unless a
  /// cell gives a unit.
  CsvNumbers(const CsvTable& table, const CsvColumns& columns,
             const std::vector<std::string>& quantities, const std::vector<std::string>& counts);

  /// The row's cell with a decimal point, no separators of thousands, and any unit that it had.
  /// An InputError where its mark could be either.
  std::string plain(const CsvRow& row, const std::string& role) const;

 private:
  /// Which decimal marks some cells show. Both are set if the cells disagree.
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
  DecimalMarks marks_;  // of all columns
};

}  // namespace collsim
