#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace collsim::cli {

/// An option. With no `value_name` it is a switch, which takes no value.
struct Flag {
  std::string name;
  char letter = 0;
  std::string value_name;
  std::string help;
  std::optional<std::string> fallback{};
  bool repeatable = false;
};

/// A parsed command line, with defaults filled in.
struct Arguments {
  std::string operand;
  std::map<std::string, std::vector<std::string>> values;
  std::vector<std::string> operands{};  ///< all of them, for a command that takes several

  bool has(const std::string& flag) const { return !values.at(flag).empty(); }
  const std::string& one(const std::string& flag) const { return values.at(flag).at(0); }
};

struct Command {
  std::string name;
  /// Names its positional argument, if any. With "..." in it, several; in brackets, optional.
  std::string operand;
  std::string summary;
  std::vector<std::string> examples;
  std::vector<Flag> flags;
  std::function<void(const Arguments&)> run;
};

/// Parses `words` and runs the command, or prints its help.
void run_command(const Command& command, const std::vector<std::string>& words);

Command compare_command();
Command bound_command();
Command synth_command();
Command topo_command();
Command list_command();
Command export_command();
Command verify_command();
Command real_run_command();
Command validate_command();
std::vector<Command> study_commands();
std::vector<Command> cluster_commands();

}  // namespace collsim::cli
