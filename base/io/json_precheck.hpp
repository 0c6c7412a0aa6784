// A SAX pass that runs before parsing and builds nothing. It catches what the parser would accept:
// repeated keys, and a document that exceeds a limit.
#pragma once

#include <string_view>

#include "base/io/json_reader.hpp"

namespace collsim {

/// Throws an InputError if `text` is not JSON, repeats a key or exceeds a limit.
void precheck_json(std::string_view text, const ListCheck& check);

}  // namespace collsim
