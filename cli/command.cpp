// The only file that includes Boost.Program_options.
#include "cli/command.hpp"

#include <boost/program_options.hpp>
#include <sstream>

#include "cli/output.hpp"
#include "topologies/error.hpp"

namespace collsim::cli {
namespace {

namespace po = boost::program_options;

po::options_description describe(const Command& command) {
  constexpr unsigned width = 100;
  po::options_description options("Options", width, 3 * width / 5);
  for (const Flag& flag : command.flags) {
    const std::string names =
        flag.letter == 0 ? flag.name : fmt::format("{},{}", flag.name, flag.letter);
    const std::string help =
        flag.fallback ? fmt::format("{} (default: {})", flag.help, *flag.fallback) : flag.help;
    if (flag.value_name.empty()) {
      options.add_options()(names.c_str(), help.c_str());
    } else {
      options.add_options()(names.c_str(), po::value<std::string>()->value_name(flag.value_name),
                            help.c_str());
    }
  }
  options.add_options()("help,h", "show this help");
  return options;
}

std::string help_of(const Command& command, const po::options_description& options) {
  std::ostringstream text;
  text << "Usage: collsim " << command.name << (command.operand.empty() ? "" : " ")
       << command.operand << " [options]\n\n"
       << command.summary << ".\n";
  if (command.operand.starts_with("FABRIC")) {
    text << "FABRIC is a preset (see `collsim list`), or a file: our JSON, NCCL topology XML, the\n"
            "output of `nvidia-smi topo -m`, ASTRA-sim YAML, a SimAI topology, or links in CSV.\n";
  }
  text << '\n' << options << "\nExamples:\n";
  for (const std::string& example : command.examples) text << "  " << example << '\n';
  return text.str();
}

std::vector<po::option> parse(const Command& command, const po::options_description& options,
                              const std::vector<std::string>& words) {
  try {
    // No abbreviations: a script that used one would break when an option is added.
    const int style =
        po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
    return po::command_line_parser(words).options(options).style(style).run().options;
  } catch (const po::unknown_option& error) {
    std::vector<std::string> names;
    names.reserve(command.flags.size());
    for (const Flag& flag : command.flags) names.push_back("--" + flag.name);
    const std::string given = error.get_option_name();
    throw InputError("unknown option \"{}\"; {}", given,
                     suggest(given.substr(0, given.find('=')), names));
  } catch (const po::error& error) {
    throw InputError("{}; see `collsim {} --help`", error.what(), command.name);
  }
}

}  // namespace

void run_command(const Command& command, const std::vector<std::string>& words) {
  const po::options_description options = describe(command);
  Arguments arguments;
  std::vector<std::string> operands;
  for (const po::option& option : parse(command, options, words)) {
    if (option.string_key == "help") {
      print(help_of(command, options));
      return;
    }
    auto& values = option.position_key >= 0 ? operands : arguments.values[option.string_key];
    values.insert(values.end(), option.value.begin(), option.value.end());
    if (option.value.empty()) values.emplace_back();
  }
  for (const Flag& flag : command.flags) {
    std::vector<std::string>& values = arguments.values[flag.name];
    if (values.size() > 1 && !flag.repeatable)
      throw InputError("--{} is given twice; keep one", flag.name);
    if (!values.empty() && values.back().starts_with("--")) {
      throw InputError("--{} needs a value, {}, before {}", flag.name, flag.value_name,
                       values.back());
    }
    if (values.empty() && flag.fallback) values.push_back(*flag.fallback);
  }
  const std::size_t wanted = command.operand.empty() ? 0 : 1;
  if (operands.size() < wanted && !command.operand.starts_with('[')) {
    throw InputError("{} is missing; try `{}`", command.operand, command.examples.front());
  }
  if (operands.size() > wanted && command.operand.find("...") == std::string::npos) {
    throw InputError("unexpected argument \"{}\"; see `collsim {} --help`", operands[wanted],
                     command.name);
  }
  if (!operands.empty()) arguments.operand = operands.front();
  arguments.operands = std::move(operands);
  command.run(arguments);
}

}  // namespace collsim::cli
