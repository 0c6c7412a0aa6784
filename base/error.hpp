// The library's two exceptions, and helpers that build their messages.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace collsim {

/// Formats a message with each zero byte written as `\0`, since `what()` would end at a real one.
std::string whole_message(fmt::string_view format, fmt::format_args args);

/// The user's input is wrong. Programs exit with status 2.
class InputError : public std::runtime_error {
 public:
  template <class... Args>
  explicit InputError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(whole_message(format, fmt::make_format_args(args...))) {}
};

/// A check or a run failed on good input. Programs exit with status 1.
class RunError : public std::runtime_error {
 public:
  template <class... Args>
  explicit RunError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(whole_message(format, fmt::make_format_args(args...))) {}
};

/// Runs `action`, and prefixes `place` (a file, a line or a key) to the message of any InputError.
template <class Action>
auto at_place(std::string_view place, Action&& action) {
  try {
    return std::forward<Action>(action)();
  } catch (const InputError& error) {
    throw InputError("{}: {}", place, error.what());
  }
}

/// Returns advice for a `word` that is not among `known`: the nearest spelling, and the choices.
std::string suggest(std::string_view word, const std::vector<std::string>& known);

}  // namespace collsim
