// A pass over JSON that builds nothing, for what the parser would let by: repeated keys, and a
// document past a limit.
#pragma once

#include <functional>

#include "base/io/json_reader.hpp"

namespace collsim {

/// As much as has been seen of a list in the outermost object.
struct ListSoFar {
  std::string_view key;
  std::size_t entries = 0;
  std::size_t falses = 0;  ///< values, at any depth
};
/// Called after each entry.
using ListCheck = std::function<void(const ListSoFar&)>;

/// An InputError if `text` is not JSON, repeats a key or is past a limit.
void screen_json(std::string_view text, const ListCheck& check = {});

/// As parse_document, but `check` may refuse a list before it takes up memory.
Json parse_document(std::string_view text, const ListCheck& check);

}  // namespace collsim
