#pragma once

#include <string>

namespace collsim {

/// A user's file as UTF-8, with no byte-order mark. UTF-16 is converted where it has one.
std::string read_text_file(const std::string& path);

}  // namespace collsim
