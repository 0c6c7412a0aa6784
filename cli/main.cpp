// The program collsim: its list of commands, and the choice among them.
#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "cli/commands/commands.hpp"
#include "cli/completion.hpp"
#include "cli/console.hpp"
#include "cli/installation.hpp"
#include "cli/program.hpp"
#include "cli/tables/table.hpp"

namespace collsim::cli {
namespace {

std::string overview(const std::vector<Command>& commands) {
  std::vector<Row> rows;
  std::string examples;
  for (const Command& command : commands) {
    rows.push_back({"  " + command.name, command.summary});
    examples += fmt::format("  {}\n", command.examples.front());
  }
  const std::optional<std::string> data = data_folder();
  return fmt::format(
      "collsim tells how fast a collective can run on a GPU fabric, and what holds it back.\n\n"
      "Usage: collsim COMMAND [options]\n\nCommands:\n{}\nExamples:\n{}\n"
      "`collsim COMMAND --help` lists its options, and `collsim --version` the back ends.\n{}",
      tabulate(rows, {Align::left}), examples,
      data ? fmt::format("docs/, examples/ and schemas/ are in {}.\n", *data) : "");
}

void dispatch(std::vector<std::string> words) {
  const std::vector<Command> commands{compare_command(),   step_command(),     bound_command(),
                                      synth_command(),     export_command(),   deploy_command(),
                                      verify_command(),    real_run_command(), validate_command(),
                                      whatif_command(),    sweep_command(),    triage_command(),
                                      calibrate_command(), predict_command(),  tune_command(),
                                      topo_command(),      list_command()};
  if (words.empty()) throw InputError("a command is missing\n\n{}", overview(commands));
  if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
  const std::string name = words.front();
  words.erase(words.begin());
  if (name == "--help" || name == "-h" || name == "help") {
    print(overview(commands));
  } else if (name == "--version") {
    print(version_lines());
  } else if (name == "--complete") {
    print(program_completions(commands, words));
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

}  // namespace
}  // namespace collsim::cli

int main(int argc, char** argv) {
  return collsim::cli::run_program(argc, argv, collsim::cli::dispatch);
}
