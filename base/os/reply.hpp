// The format in which a forked process sends its parent a result or an exception.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace collsim::os {

/// Writes what `task` returns or throws to `pipe`. Returns the exit status, which is 0 for a
/// result.
int send_reply(int pipe, const std::function<std::string()>& task);

/// True if a process's output is the complete reply of a task that returned normally.
bool is_success_reply(std::string_view output);

/// Returns the result in a process's output, or nullopt if the reply is truncated. Rethrows the
/// task's exception: an InputError as an InputError, and any other as a RunError.
std::optional<std::string> parse_reply(std::string output);

}  // namespace collsim::os
