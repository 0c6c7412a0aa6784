// Small string helpers for parsers and messages.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace collsim {

/// Returns `text` in lower case.
std::string lower(std::string_view text);
/// Returns `text` without leading and trailing spaces, tabs and line ends.
std::string_view trim(std::string_view text);

/// Splits `text` at each separator and trims the parts. Empty parts are kept.
std::vector<std::string> split(std::string_view text, char separator);

/// Joins at most `most` words with commas, as in "a, b, c and 5 more".
std::string listed(const std::vector<std::string>& words, std::size_t most = 16);

/// Returns a count with its noun in the singular or the plural, as in "1 link" or "8 links".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace collsim
