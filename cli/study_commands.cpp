#include "cli/study_commands.hpp"

namespace collsim::cli {

std::vector<Command> study_commands() {
  return {whatif_command(), sweep_command()};
}

}  // namespace collsim::cli
