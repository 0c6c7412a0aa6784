#include "cli/completion.hpp"

#include <algorithm>

#include "algorithms/registry.hpp"
#include "topologies/presets.hpp"

namespace collsim::cli {
namespace {

using Words = std::vector<std::string>;

std::string lines_starting(const std::string& start, const Words& words) {
  std::string text;
  for (const std::string& word : words) {
    if (word.starts_with(start)) text += word + "\n";
  }
  return text;
}

/// The options of each NAME that a value of this kind may start with.
std::map<std::string, std::vector<OptionInfo>> specs_of(const std::string& kind) {
  std::map<std::string, std::vector<OptionInfo>> specs;
  if (kind.starts_with("FABRIC")) {
    for (const Preset& preset : presets()) specs[preset.name] = preset.options;
  } else if (kind == "SPEC") {
    for (const Algorithm& algorithm : algorithms())
      specs[algorithm.name] = algorithm.describe_options();
  }
  return specs;
}

const Flag* flag_named(const Command& command, const std::string& word) {
  const auto found = std::ranges::find_if(command.flags, [&](const Flag& flag) {
    return word == "--" + flag.name || word == std::string{'-', flag.letter};
  });
  return found == command.flags.end() ? nullptr : &*found;
}

std::string values_of(const std::string& kind, Words words, const std::string& start) {
  const auto specs = specs_of(kind);
  for (const auto& spec : specs) words.push_back(spec.first);
  const bool files = !specs.empty() || kind.starts_with("FILE") || kind == "DIR" ||
                     kind == "PROFILE" || kind == "[STUDY]";
  return lines_starting(start, words) + (files ? "<files>\n" : "");
}

std::string keys_of(const std::string& kind, const std::string& name, const std::string& start) {
  auto specs = specs_of(kind);
  Words keys;
  for (const OptionInfo& option : specs[name]) keys.push_back(option.key + "=");
  return lines_starting(start, keys);
}

}  // namespace

std::string completions(const Command& command, std::span<const std::string> words) {
  Words before(words.begin(), words.end());
  const auto take = [&] {
    std::string last;
    if (before.empty()) return last;
    last = std::move(before.back());
    before.pop_back();
    return last;
  };
  const auto follows = [&](std::string_view word) {
    return !before.empty() && before.back() == word;
  };
  const std::string start = follows(":") || follows("=") ? "" : take();
  std::optional<std::string> spec;
  if (follows(":")) {
    take();
    spec = take();
  }
  const bool joined = follows("=");
  if (joined) take();
  const Flag* flag = flag_named(command, take());
  if (flag != nullptr && flag->value_name.empty()) flag = nullptr;
  if (flag == nullptr && joined) return "";

  const std::string& kind = flag == nullptr ? command.operand : flag->value_name;
  if (spec) return keys_of(kind, *spec, start);
  if (flag != nullptr) return values_of(kind, flag->choices, start);
  if (!kind.empty() && !start.starts_with('-')) return values_of(kind, {}, start);
  Words names{"--help"};
  for (const Flag& one : command.flags) names.push_back("--" + one.name);
  return lines_starting(start, names);
}

std::string completions(const std::vector<Command>& commands, std::span<const std::string> words) {
  if (words.empty()) return "";
  const auto command = std::ranges::find(commands, words.front(), &Command::name);
  if (words.size() > 1 && command != commands.end()) return completions(*command, words.subspan(1));
  if (words.size() > 1 && words.front() != "help") return "";
  Words names;
  if (words.back().starts_with('-')) names = {"--help", "--version"};
  for (const Command& one : commands) names.push_back(one.name);
  return lines_starting(words.back(), names);
}

}  // namespace collsim::cli
