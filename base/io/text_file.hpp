#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace collsim {

/// A user's file as UTF-8, with no byte-order mark. UTF-16 is converted where it has one.
std::string read_text_file(const std::string& path);
/// The same for a file's bytes.
std::string decoded(std::string text);

/// Text as a terminal showed it: no escapes, no non-breaking spaces, and "\n" to end each line.
std::string plain_text(std::string_view text);

/// Takes the first line off `text`, and returns it without its end. Empty once no text is left.
std::optional<std::string_view> take_line(std::string_view& text);
/// An InputError if there are too many lines, or one is too long.
void check_lines(std::string_view text);

/// The runs of letters between blanks.
std::vector<std::string> words_of(std::string_view line);

/// `text` with any prompt or title blanked that stands above the first line to start with one of
/// `openers`, or below the last closing bracket. Empty if no line starts so.
std::string without_surroundings(std::string_view text, std::string_view openers);

}  // namespace collsim
