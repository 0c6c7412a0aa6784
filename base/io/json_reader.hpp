// Strict reading of users' JSON: a misspelt or repeated key is an error, never a silent default.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include "base/error.hpp"

namespace collsim {

using Json = nlohmann::ordered_json;

/// As much as has been seen of a list in the outermost object.
struct ListSoFar {
  std::string_view key;
  std::size_t entries = 0;
  std::size_t falses = 0;  ///< values, at any depth
};
/// Called after each entry.
using ListCheck = std::function<void(const ListSoFar&)>;

/// Parses one of our documents, and checks its "format".
Json parse_document(std::string_view text, const ListCheck& check = {});

/// Checks that `value` is an object with no keys but `known`.
void check_keys(const Json& value, const std::vector<std::string>& known);

const Json& required(const Json& object, const std::string& key);
const Json& required_array(const Json& object, const std::string& key);
/// A string; a number is taken as its digits, so that a missing unit is reported as such.
std::string required_text(const Json& object, const std::string& key);
bool read_switch(const Json& object, const std::string& key, bool fallback);
std::string optional_text(const Json& object, const std::string& key, const std::string& fallback);

/// Calls `read` with each item of the list at `key` and with its place, such as links[3], which an
/// InputError then names.
template <class Read>
void for_each_item(const Json& object, const std::string& key, const Read& read) {
  for (std::size_t index = 0; const Json& item : required_array(object, key)) {
    const std::string place = fmt::format("{}[{}]", key, index++);
    at_place(place, [&] { read(item, place); });
  }
}

}  // namespace collsim
