// What completion.bash asks of the programs. It comes from the flags that they parse.
#pragma once

#include <span>

#include "cli/command.hpp"

namespace collsim::cli {

/// What the last of `words` could become, a line each; the line "<files>" stands for files' names.
/// The words are those after the command's name, split as bash splits them: at ":" and "=" too.
std::string completions(const Command& command, std::span<const std::string> words);
/// The same for words that start with a command's name.
std::string completions(const std::vector<Command>& commands, std::span<const std::string> words);

}  // namespace collsim::cli
