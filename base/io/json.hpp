// The JSON value type, to and from text. The library's parser and printer take seconds to compile,
// so they are compiled once, behind these functions. Users' files go through json_reader.hpp.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace collsim {

using Json = nlohmann::ordered_json;

/// Returns `value` as text, on one line unless `indent` is given. Invalid UTF-8 becomes U+FFFD.
std::string json_text(const Json& value, int indent = -1);

/// Throws Json::parse_error if `text` is not JSON.
Json parse_json(std::string_view text);
/// Returns a value that `is_discarded` if `text` is not JSON.
Json try_parse_json(std::string_view text);

}  // namespace collsim
