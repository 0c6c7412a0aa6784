#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace collsim::cli {

/// An option. With no `value_name` it is a switch, which takes no value.
struct Flag {
  std::string name;
  char letter = 0;
  std::string value_name;
  std::string help;
  std::optional<std::string> fallback{};
  bool repeatable = false;
  bool required = false;
  bool recorded = false;               ///< see Arguments::recorded
  std::vector<std::string> choices{};  ///< the values that the shell offers

  // Copies with one thing changed.
  Flag repeated(const std::string& how = "may be repeated") const;
  Flag needed() const;
  Flag on_record() const;
  Flag among(std::vector<std::string> names) const;
};

/// A parsed command line, with defaults filled in.
struct Arguments {
  using Values = std::map<std::string, std::vector<std::string>>;

  std::string operand;
  Values values;
  std::vector<std::string> operands{};  ///< all of them, for a command that takes several
  std::set<std::string> typed{};        ///< the flags whose values are not defaults
  /// Those that only the command line knows of, and that Outputs adds to the report's `inputs`.
  Values recorded{};

  bool has(const std::string& flag) const { return !values.at(flag).empty(); }
  const std::string& one(const std::string& flag) const { return values.at(flag).at(0); }

  /// The flag's value, parsed. An InputError names the flag.
  template <class Parse>
  auto read(const std::string& flag, const Parse& parse) const {
    return at_place("--" + flag, [&] { return parse(one(flag)); });
  }
  /// Likewise, or empty if it has none.
  template <class Parse>
  auto read_if(const std::string& flag, const Parse& parse) const {
    return has(flag) ? std::optional(read(flag, parse)) : std::nullopt;
  }
};

struct Command {
  std::string name;
  /// Names its positional arguments, if any. With "..." in it, any number; in brackets, optional.
  std::string operand;
  std::string summary;
  std::vector<std::string> examples;
  std::vector<Flag> flags;
  std::function<void(const Arguments&)> run;
};

/// Parses `words` and runs the command, or prints its help.
void run_command(const Command& command, const std::vector<std::string>& words);

// Each has a file of its own, and a place in main.cpp's list.
Command compare_command();
Command bound_command();
Command synth_command();
Command export_command();
Command verify_command();
Command real_run_command();
Command validate_command();
Command whatif_command();
Command sweep_command();
Command triage_command();
Command calibrate_command();
Command predict_command();
Command tune_command();
Command topo_command();
Command list_command();

}  // namespace collsim::cli
