// Shell completion, worked out from the flags that the commands declare. completion.bash asks for
// it with --complete.
#pragma once

#include <span>

#include "cli/command.hpp"

namespace collsim::cli {

/// The completions of the last of `words`, one a line. The line "<files>" stands for file names.
/// `words` follow the command's name, and are split as bash splits them: at ":" and "=" too.
std::string completions(const Command& command, std::span<const std::string> words);
/// The same, for `words` that start with the name of one of the `commands`.
std::string program_completions(const std::vector<Command>& commands,
                                std::span<const std::string> words);

}  // namespace collsim::cli
