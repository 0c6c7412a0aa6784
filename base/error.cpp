#include "base/error.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <numeric>

#include "base/text.hpp"

namespace collsim {
namespace {

/// Returns the Levenshtein distance.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string whole_message(fmt::string_view format, fmt::format_args args) {
  return boost::replace_all_copy(fmt::vformat(format, args), std::string(1, '\0'), "\\0");
}

std::string suggest(std::string_view word, const std::vector<std::string>& known) {
  constexpr std::size_t max_word_length = 64;
  constexpr std::size_t max_listed = 16;
  const std::string typed = lower(word.substr(0, max_word_length));
  std::string nearest;
  std::size_t best = std::max<std::size_t>(2, typed.size() / 3) + 1;
  for (const std::string& candidate : known) {
    if (candidate.size() >= typed.size() + best) continue;
    const std::size_t distance = edit_distance(typed, lower(candidate));
    if (distance < best) {
      best = distance;
      nearest = fmt::format("did you mean \"{}\"? ", candidate);
    }
  }
  return fmt::format("{}{} {}", nearest, nearest.empty() ? "choose from" : "Choose from",
                     listed(known, max_listed));
}

}  // namespace collsim
