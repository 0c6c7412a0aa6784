#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace collsim {

std::string lower(std::string_view text);
std::string_view trim(std::string_view text);

/// The trimmed parts between separators, empty ones included.
std::vector<std::string> split(std::string_view text, char separator);

/// "a, b, c and 5 more", naming at most `most` words.
std::string listed(const std::vector<std::string>& words, std::size_t most = 16);

/// "1 link" or "8 links".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace collsim
