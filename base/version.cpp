#include "base/version.hpp"

namespace collsim {

std::string version() {
  return COLLSIM_VERSION;
}

}  // namespace collsim
