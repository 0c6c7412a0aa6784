#include "cli/tables/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace collsim::cli {

std::string tabulate(const std::vector<Row>& rows, const std::vector<Align>& aligns) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      line += aligns[std::min(i, aligns.size() - 1)] == Align::left ? row[i] + padding
                                                                    : padding + row[i];
      line += "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += line + "\n";
  }
  return text;
}

std::string rounded(double value) {
  const int magnitude = value > 0 ? static_cast<int>(std::floor(std::log10(value * 1.00005))) : 3;
  return fmt::format("{:.{}f}", value, std::clamp(3 - magnitude, 0, 12));
}

}  // namespace collsim::cli
