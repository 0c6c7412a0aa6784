// Breaks text into lines that fit the screen.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace collsim::cli {

/// The most columns that a printed line takes.
inline constexpr std::size_t screen_width = 100;

/// The columns that UTF-8 text takes, at one for each character.
std::size_t width_of(std::string_view text);

/// Breaks one line into lines of at most `width`, of which all but the first start with `indent`
/// spaces. It breaks between clauses or words, and inside a word only if that fills a whole line.
std::vector<std::string> wrapped_lines(std::string_view line, std::size_t width,
                                       std::size_t indent = 0);

/// Fits each line of `text` to the screen. What runs over is indented by `indent`.
std::string wrapped(std::string_view text, std::size_t indent = 2);

}  // namespace collsim::cli
