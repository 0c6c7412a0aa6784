// Where the other parts of collsim are. They are found from this program, so a tree can be moved.
#pragma once

#include <optional>
#include <string>

namespace collsim::cli {

/// That of collsim-run. A RunError if it is missing.
std::string runner_path();
/// The folder that holds docs/, examples/ and schemas/.
std::optional<std::string> data_folder();

/// This program's version, and then collsim-run's, which names the back ends and devices.
std::string version_lines();

}  // namespace collsim::cli
