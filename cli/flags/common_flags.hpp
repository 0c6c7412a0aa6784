// Helpers for the kinds of flag that several commands have, so that all parse and reject them
// alike.
#pragma once

#include "base/units.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"

namespace collsim::cli {

/// The names of enumerators, for Flag::with_choices.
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

Flag sizes_flag(std::optional<std::string> default_value);

/// The files among the --algorithm values.
std::vector<std::string> algorithm_files(const Arguments& arguments);
/// The output file that `flag` names. Throws InputError if it is the report's file or one of the
/// `inputs`.
OutputFile output_file_from(const Arguments& arguments, const std::string& flag,
                            const Outputs& outputs, const std::vector<std::string>& inputs);

/// The arguments for item `index` of `count` items, such as logs. Each of the `flags` must be given
/// once for all the items, or once for each. `item_name` is for the error message.
Arguments arguments_for_item(const Arguments& arguments, const std::vector<std::string>& flags,
                             std::size_t index, std::size_t count, std::string_view item_name);

/// All the values of a repeatable flag, each split at its commas.
std::vector<std::string> split_comma_lists(const Arguments& arguments, const std::string& flag);

}  // namespace collsim::cli
