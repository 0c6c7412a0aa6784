#pragma once

#include <optional>
#include <vector>

namespace collsim::bounds {

/// The least cost of columns that are not negative, with each row's sum between its limits.
struct LinearProgram {
  struct Entry {
    int row;
    double value;
  };
  struct Column {
    std::vector<Entry> entries;
    double cost = 0;
  };
  struct Row {
    double lower = 0;
    double upper = 0;
  };

  std::vector<Column> columns;
  std::vector<Row> rows;
};

struct Optimum {
  double cost = 0;
  std::vector<double> prices;  ///< of the rows
};

/// In floating point. None if it takes too many steps.
std::optional<Optimum> solve(const LinearProgram& program);

/// A program of the same least cost, with one row or column for all that nothing tells apart.
LinearProgram folded(const LinearProgram& program);

}  // namespace collsim::bounds
