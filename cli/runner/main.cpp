// collsim-run: the program behind `collsim run`, which needs no SimGrid.
#include <fmt/format.h>

#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/completion.hpp"
#include "cli/console.hpp"
#include "cli/flags/run_flags.hpp"
#include "cli/output.hpp"
#include "cli/program.hpp"
#include "cli/runner/run.hpp"
#include "validation/backends/factory.hpp"

int main(int argc, char** argv) {
  using namespace collsim;
  return cli::run_program(argc, argv, [](const std::vector<std::string>& words) {
    const cli::Command command = cli::make_run_command(cli::run_for_real);
    if (words.size() == 1 && words.front() == "--version") {
      cli::print(fmt::format("collsim-run {} ({})\n", version(),
                             listed(real::available_backends_and_devices())));
    } else if (!words.empty() && words.front() == "--complete") {
      cli::print(cli::completions(command, std::span(words).subspan(1)));
    } else {
      cli::run_command(command, words);
    }
  });
}
