#include "cli/tables/wrapping.hpp"

#include <algorithm>

namespace collsim::cli {
namespace {

bool starts_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U;
}

/// Returns the first `width` characters of `text`.
std::string_view first_characters(std::string_view text, std::size_t width) {
  std::size_t end = 0;
  for (std::size_t seen = 0; end < text.size(); ++end) {
    if (starts_character(text[end]) && ++seen > width) break;
  }
  return text.substr(0, end);
}

/// Returns how many bytes of `text`, which is wider than `width`, go on this line.
std::size_t break_point(std::string_view text, std::size_t width) {
  const std::string_view fitting = first_characters(text, width);
  // The best break, if there is one, of each kind from the least to the most welcome.
  std::size_t in_word = 0;
  std::size_t after_number = 0;
  std::size_t after_word = 0;
  std::size_t after_clause = 0;
  for (std::size_t end = 1; end <= fitting.size(); ++end) {
    const char last = text[end - 1];
    if (text[end] != ' ') {
      if (2 * end > width && std::string_view("/,:~-_").find(last) != std::string_view::npos)
        in_word = end;
    } else if (last >= '0' && last <= '9') {
      after_number = end;  // its unit may follow
    } else if (last != ' ') {
      after_word = end;
      if (2 * end > width && (last == ';' || last == '.')) after_clause = end;
    }
  }
  for (const std::size_t end : {after_clause, after_word, after_number, in_word}) {
    if (end > 0) return end;
  }
  return fitting.size();
}

}  // namespace

std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
}

std::vector<std::string> wrapped_lines(std::string_view line, std::size_t width,
                                       std::size_t indent) {
  std::vector<std::string> lines;
  do {
    const std::size_t margin = lines.empty() ? 0 : indent;
    const bool fits = first_characters(line, width - margin).size() == line.size();
    const std::size_t end = fits ? line.size() : break_point(line, width - margin);
    lines.push_back(std::string(margin, ' ').append(line.substr(0, end)));
    line.remove_prefix(std::min(line.find_first_not_of(' ', end), line.size()));
  } while (!line.empty());
  return lines;
}

std::string wrapped(std::string_view text, std::size_t indent) {
  std::string result;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    for (const std::string& part : wrapped_lines(line, screen_width, indent)) result += part + "\n";
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return result;
}

}  // namespace collsim::cli
