#include "cli/program.hpp"

#include <algorithm>
#include <csignal>
#include <span>

#include "base/error.hpp"
#include "base/io/text_file.hpp"
#include "base/os/interruption.hpp"
#include "cli/output.hpp"

namespace collsim::cli {
namespace {

constexpr int run_failed = 1;
constexpr int bad_input = 2;

/// A message may quote a damaged file, with a word of any length and any bytes in it.
std::string fit_to_show(std::string_view message) {
  constexpr std::size_t end_kept = 1000;
  std::string shown;
  while (const auto line = take_line(message)) {
    shown += line->size() <= 3 * end_kept ? std::string(*line)
                                          : fmt::format("{} ... {}", line->substr(0, end_kept),
                                                        line->substr(line->size() - end_kept));
    shown += '\n';
  }
  const auto is_control = [](unsigned char byte) {
    return byte < ' ' && byte != '\n' && byte != '\t';
  };
  std::ranges::replace_if(shown, is_control, '?');
  return shown;
}

int fail(std::string_view message, int status) {
  os::hand_over_finished();
  // In one piece, since the ranks of a job share standard error.
  tell("collsim: " + fit_to_show(message));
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
    return fail(error.what(), bad_input);
  } catch (const std::bad_alloc&) {
    return fail("out of memory; use fewer ranks or algorithms", run_failed);
  } catch (const std::exception& error) {
    return fail(error.what(), run_failed);
  }
}

}  // namespace collsim::cli
