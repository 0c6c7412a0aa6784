#include "base/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cctype>
#include <span>

namespace collsim {

std::string lower(std::string_view text) {
  std::string result(text);
  std::ranges::transform(text, result.begin(), [](unsigned char letter) {
    return static_cast<char>(std::tolower(letter));
  });
  return result;
}

std::string_view trim(std::string_view text) {
  return boost::trim_copy_if(text, [](char letter) {
    return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n';
  });
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  boost::split(parts, text, [=](char letter) { return letter == separator; });
  for (std::string& part : parts) part = std::string(trim(part));
  return parts;
}

std::string listed(const std::vector<std::string>& words, std::size_t most) {
  const std::span shown(words.data(), std::min(words.size(), most));
  return fmt::format("{}{}", fmt::join(shown, ", "),
                     words.size() > most ? fmt::format(" and {} more", words.size() - most) : "");
}

std::string counted(std::size_t count, std::string_view noun) {
  if (count == 1) return fmt::format("1 {}", noun);
  const bool needs_es = noun.ends_with("x") || noun.ends_with("ch");
  return fmt::format("{} {}{}", count, noun, needs_es ? "es" : "s");
}

}  // namespace collsim
