// Kinds of flag that several commands have, so that all read them and refuse them alike.
#pragma once

#include "base/units.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"

namespace collsim::cli {

/// The names of enumerators, for Flag::among.
template <class Values>
std::vector<std::string> names_of(const Values& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const auto value : values) names.push_back(to_string(value));
  return names;
}

// Parsers for Arguments::read.
inline auto integer_from(int least, int most) {
  return [=](const std::string& text) { return parse_integer(text, least, most); };
}
inline auto number_from(double least, double most) {
  return [=](const std::string& text) { return parse_number(text, least, most); };
}

/// The flag's value, which must be one of `names`. Case does not matter.
std::string one_of(const Arguments& arguments, const std::string& flag,
                   const std::vector<std::string>& names);

Flag sizes_flag(std::optional<std::string> fallback);

/// The files among the --algorithm values.
std::vector<std::string> algorithm_files(const Arguments& arguments);
/// The file that `flag` names. It may be neither the report's nor one of the `inputs`.
OutputFile output_from(const Arguments& arguments, const std::string& flag, const Outputs& outputs,
                       const std::vector<std::string>& inputs);

/// The arguments for number `index` of `count` things, such as logs. Each of the `flags` is given
/// once for all, or once for each.
Arguments arguments_for(const Arguments& arguments, const std::vector<std::string>& flags,
                        std::size_t index, std::size_t count, std::string_view thing);

/// The words of a flag that may be repeated, and may list several between commas.
std::vector<std::string> comma_lists(const Arguments& arguments, const std::string& flag);

}  // namespace collsim::cli
