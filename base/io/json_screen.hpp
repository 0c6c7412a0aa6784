// A pass over JSON that builds nothing, for what the parser would let by: repeated keys, and a
// document past a limit.
#pragma once

#include <string_view>

#include "base/io/json_reader.hpp"

namespace collsim {

/// An InputError if `text` is not JSON, repeats a key or is past a limit.
void screen_json(std::string_view text, const ListCheck& check);

}  // namespace collsim
