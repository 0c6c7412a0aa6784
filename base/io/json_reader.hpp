// Strict reading of users' JSON: a misspelt or repeated key is an error, never a silent default.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/io/json.hpp"

namespace collsim {

/// Throws an InputError if the document's "format" is one that this version does not read.
void check_format(const Json& document);

/// The part of a list in the outermost object that has been scanned so far.
struct ListProgress {
  std::string_view key;
  std::size_t entries = 0;
  std::size_t false_values = 0;  ///< how often `false` occurs, at any depth
};
/// Is called after each entry of such a list. It may throw to reject the list before it takes up
/// memory.
using ListCheck = std::function<void(const ListProgress&)>;

/// Parses one of collsim's JSON documents, and checks its "format".
Json parse_document(std::string_view text, const ListCheck& check = {});

/// Throws an InputError unless `value` is an object whose keys are all in `known`.
void check_keys(const Json& value, const std::vector<std::string>& known);

/// Returns the value at `key`. Throws an InputError if the key is missing.
const Json& required(const Json& object, std::string_view key);
const Json& required_array(const Json& object, std::string_view key);
/// Returns a string value. A number is returned as its digits, so that the caller's parser can
/// report the missing unit.
std::string required_text(const Json& object, const std::string& key);
bool optional_bool(const Json& object, const std::string& key, bool fallback);
std::string optional_text(const Json& object, const std::string& key, const std::string& fallback);

/// Calls `read` with each item of the list at `key` and the item's place, such as links[3]. Any
/// InputError is prefixed with that place.
template <class Read>
void for_each_item(const Json& object, const std::string& key, const Read& read) {
  for (std::size_t index = 0; const Json& item : required_array(object, key)) {
    const std::string place = fmt::format("{}[{}]", key, index++);
    at_place(place, [&] { read(item, place); });
  }
}

}  // namespace collsim
