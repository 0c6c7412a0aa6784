#include "cli/command.hpp"

namespace collsim::cli {

std::vector<Command> cluster_commands() {
  return {};
}

}  // namespace collsim::cli
