#include "cli/tables/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/tables/wrapping.hpp"

namespace collsim::cli {
namespace {

constexpr std::size_t column_gap = 2;

std::vector<std::size_t> column_widths(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  return widths;
}

/// Narrows the widest columns of text until the table fits the screen, or none can be narrower.
void fit_to_screen(std::vector<std::size_t>& widths, const std::vector<Align>& aligns) {
  constexpr std::size_t narrowest = 10;
  while (std::reduce(widths.begin(), widths.end(), column_gap * widths.size()) >
         screen_width + column_gap) {
    std::size_t* widest = nullptr;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (aligns[i] == Align::left && widths[i] > (widest != nullptr ? *widest : narrowest))
        widest = &widths[i];
    }
    if (widest == nullptr) return;
    --*widest;
  }
}

std::string row_lines(const Row& row, const std::vector<std::size_t>& widths,
                      const std::vector<Align>& aligns) {
  std::vector<std::vector<std::string>> cells;
  std::size_t height = 1;
  for (std::size_t i = 0; i < row.size(); ++i)
    height = std::max(height, cells.emplace_back(wrapped_lines(row[i], widths[i])).size());
  std::string text;
  for (std::size_t number = 0; number < height; ++number) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = number < cells[i].size() ? cells[i][number] : "";
      const std::string padding(widths[i] - width_of(cell), ' ');
      line += aligns[i] == Align::left ? cell + padding : padding + cell;
      line.append(column_gap, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += line + "\n";
  }
  return text;
}

}  // namespace

std::string tabulate(const std::vector<Row>& rows, const std::vector<Align>& aligns) {
  std::vector<std::size_t> widths = column_widths(rows);
  std::vector<Align> each = aligns;
  each.resize(widths.size(), aligns.back());
  fit_to_screen(widths, each);
  std::string text;
  for (const Row& row : rows) text += row_lines(row, widths, each);
  return text;
}

std::string tabulate_in_blocks(const std::vector<Row>& rows) {
  constexpr std::size_t label_room = 40;  // a longer label may be wrapped
  const std::vector<std::size_t> widths = column_widths(rows);
  const auto fit_in_blocks_of = [&](std::size_t columns) {
    std::size_t used = 0;
    for (std::size_t i = 1; i < widths.size(); ++i) {
      if ((i - 1) % columns == 0) used = std::min(widths.front(), label_room);
      used += column_gap + widths[i];
      if (used > screen_width) return false;
    }
    return true;
  };
  const std::size_t total = widths.size() - 1;
  std::size_t columns = total;
  for (std::size_t blocks = 2; columns > 1 && !fit_in_blocks_of(columns); ++blocks)
    columns = (total + blocks - 1) / blocks;
  std::string text;
  for (std::size_t first = 1; first <= total; first += columns) {
    std::vector<Row> block;
    for (const Row& row : rows) {
      Row& part = block.emplace_back(Row{row.front()});
      part.insert(part.end(), row.begin() + first,
                  row.begin() + std::min(first + columns, row.size()));
    }
    text += (first > 1 ? "\n" : "") + tabulate(block, {Align::left, Align::right});
  }
  return text;
}

std::string rounded(double value) {
  const int magnitude = value > 0 ? static_cast<int>(std::floor(std::log10(value * 1.00005))) : 3;
  return fmt::format("{:.{}f}", value, std::clamp(3 - magnitude, 0, 12));
}

}  // namespace collsim::cli
