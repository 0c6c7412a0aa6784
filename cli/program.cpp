#include "cli/program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <span>

#include "base/error.hpp"
#include "base/io/text_file.hpp"
#include "base/os/interruption.hpp"
#include "cli/console.hpp"

namespace collsim::cli {
namespace {

constexpr int run_failed = 1;
constexpr int bad_input = 2;

/// Shortens very long lines and replaces control characters, since a message may quote a damaged
/// file.
std::string sanitise_message(std::string_view message) {
  constexpr std::size_t kept_at_each_end = 1000;
  std::string shown;
  while (const auto line = take_line(message)) {
    shown += line->size() <= 3 * kept_at_each_end
                 ? std::string(*line)
                 : fmt::format("{} ... {}", line->substr(0, kept_at_each_end),
                               line->substr(line->size() - kept_at_each_end));
    shown += '\n';
  }
  const auto is_control = [](unsigned char byte) {
    return byte < ' ' && byte != '\n' && byte != '\t';
  };
  std::ranges::replace_if(shown, is_control, '?');
  return shown;
}

int report_failure(std::string_view message, int status) {
  os::print_partial_results();
  // One write, since the ranks of a job share standard error.
  print_error("collsim: " + sanitise_message(message));
  return status;
}

}  // namespace

int run_program(int argc, char** argv, const std::function<void(std::vector<std::string>)>& work) {
  // A closed pipe or a file size limit is then an error from write, not a signal.
  for (const int number : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(number, SIG_IGN));
  try {
    os::handle_interruptions();
    const auto words = std::span(argv, argc).subspan(1);
    work({words.begin(), words.end()});
    return 0;
  } catch (const InputError& error) {
    return report_failure(error.what(), bad_input);
  } catch (const std::bad_alloc&) {
    return report_failure("out of memory; use fewer ranks or algorithms", run_failed);
  } catch (const std::exception& error) {
    return report_failure(error.what(), run_failed);
  }
}

}  // namespace collsim::cli
