#include "cli/program.hpp"

#include <csignal>
#include <span>

#include "cli/output.hpp"
#include "topologies/error.hpp"

namespace collsim::cli {
namespace {

constexpr int run_failed = 1;
constexpr int bad_input = 2;

int fail(std::string_view message, int status) {
  // In one piece, since the ranks of a job share standard error.
  tell(fmt::format("collsim: {}\n", message));
  return status;
}

}  // namespace

int run_program(int argc, char** argv, const std::function<void(std::vector<std::string>)>& work) {
  // A closed pipe or a file size limit is then an error from write, not a signal.
  for (const int number : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(number, SIG_IGN));
  try {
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
