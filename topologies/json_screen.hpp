// A pass over JSON that builds nothing, for what the parser would let by: repeated keys, and a
// document past a limit.
#pragma once

#include <functional>

#include "topologies/json_reader.hpp"

namespace collsim {

/// Told of each entry of a list in the outermost object: the list's key, and its entries so far.
using ListCheck = std::function<void(const std::string& key, std::size_t entries)>;

/// An InputError if `text` is not JSON, repeats a key or is past a limit.
void screen_json(std::string_view text, const ListCheck& check = {});

/// As parse_document, but `check` may refuse a list before it takes up memory.
Json parse_document(std::string_view text, const ListCheck& check);

}  // namespace collsim
