#pragma once

#include <string>

namespace collsim {

std::string version();

}  // namespace collsim
