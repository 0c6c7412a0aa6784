#include "cli/command.hpp"

namespace collsim::cli {

std::vector<Command> study_commands() {
  return {};
}

}  // namespace collsim::cli
