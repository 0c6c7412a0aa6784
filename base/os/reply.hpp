// How a forked process hands its parent a result, or an exception in place of one.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace collsim::os {

/// Writes what `task` returns or throws to `pipe`. Returns the exit status, 0 for a result.
int send_reply(int pipe, const std::function<std::string()>& task);

/// Whether a process's output ends as the reply of a task that returned.
bool is_result(std::string_view output);

/// The result in a process's output; empty if it ended before its reply was whole. Throws what the
/// task threw: an InputError as such, and all else as a RunError.
std::optional<std::string> open_reply(std::string output);

}  // namespace collsim::os
