#include <algorithm>
#include <csignal>
#include <span>

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "cli/table.hpp"
#include "sim/report.hpp"
#include "topologies/error.hpp"

namespace collsim::cli {
namespace {

constexpr int run_failed = 1;
constexpr int bad_input = 2;

std::string overview(const std::vector<Command>& commands) {
  std::vector<Row> rows;
  std::string examples;
  for (const Command& command : commands) {
    rows.push_back({"  " + command.name, command.summary});
    examples += fmt::format("  {}\n", command.examples.front());
  }
  return fmt::format(
      "collsim tells how fast a collective can run on a GPU fabric, and what holds it back.\n\n"
      "Usage: collsim COMMAND [options]\n\nCommands:\n{}\nExamples:\n{}\n"
      "`collsim COMMAND --help` lists its options, and `collsim --version` the version.\n",
      tabulate(rows, {Align::left}), examples);
}

void dispatch(std::vector<std::string> words) {
  const std::vector<Command> commands{compare_command(), bound_command(),  synth_command(),
                                      export_command(),  verify_command(), topo_command(),
                                      list_command()};
  if (words.empty()) throw InputError("a command is missing\n\n{}", overview(commands));
  if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
  const std::string name = words.front();
  words.erase(words.begin());
  if (name == "--help" || name == "-h" || name == "help") {
    print(overview(commands));
  } else if (name == "--version") {
    print(fmt::format("collsim {}\n", version()));
  } else if (const auto found = std::ranges::find(commands, name, &Command::name);
             found != commands.end()) {
    run_command(*found, words);
  } else {
    std::vector<std::string> names;
    names.reserve(commands.size());
    for (const Command& command : commands) names.push_back(command.name);
    throw InputError("unknown command \"{}\"; {}", name, suggest(name, names));
  }
}

int fail(std::string_view message, int status) {
  tell("collsim: ");
  tell(message);
  tell("\n");
  return status;
}

}  // namespace
}  // namespace collsim::cli

int main(int argc, char** argv) {
  using namespace collsim::cli;
  // A closed pipe or a file size limit is then an error from write, not a signal.
  for (const int number : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(number, SIG_IGN));
  try {
    const auto words = std::span(argv, argc).subspan(1);
    dispatch({words.begin(), words.end()});
    return 0;
  } catch (const collsim::InputError& error) {
    return fail(error.what(), bad_input);
  } catch (const std::bad_alloc&) {
    return fail("out of memory; use fewer ranks or algorithms", run_failed);
  } catch (const std::exception& error) {
    return fail(error.what(), run_failed);
  }
}
