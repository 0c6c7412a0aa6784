// Writing to standard output and standard error.
#pragma once

#include <string_view>

#include "base/error.hpp"

namespace collsim::cli {

/// The reader of standard output has closed it, as `head` does once it has read enough.
class ClosedPipe : public RunError {
  using RunError::RunError;
};

/// Writes to standard output. Throws ClosedPipe or another RunError if the write fails.
void print(std::string_view text);
/// Writes to standard error, and ignores a failure.
void print_error(std::string_view text);

/// Writes "collsim: note: ..." to standard error, for a warning that does not stop the command.
void print_note(std::string_view sentence);
/// Writes "collsim: assuming: ..." to standard error, for a value that the input did not give.
void print_assumption(std::string_view sentence);

}  // namespace collsim::cli
