#include "cli/console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>

#include "base/os/descriptor.hpp"

namespace collsim::cli {

void print(std::string_view text) {
  if (os::write_all(STDOUT_FILENO, text)) return;
  if (errno == EPIPE)
    throw ClosedPipe("cannot write to standard output: {}", os::system_error_text());
  throw RunError("cannot write to standard output: {}", os::system_error_text());
}

void print_error(std::string_view text) {
  os::write_all(STDERR_FILENO, text);
}

void print_note(std::string_view sentence) {
  print_error(fmt::format("collsim: note: {}\n", sentence));
}

void print_assumption(std::string_view sentence) {
  print_error(fmt::format("collsim: assuming: {}\n", sentence));
}

}  // namespace collsim::cli
