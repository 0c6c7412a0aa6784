// Finds the other installed parts of collsim. Paths are relative to this program, so that an
// installation can be moved.
#pragma once

#include <optional>
#include <string>

namespace collsim::cli {

/// The path of collsim-run. Throws RunError if that program is missing.
std::string runner_path();
/// The folder that holds docs/, examples/ and schemas/.
std::optional<std::string> data_folder();

/// This program's version, and then collsim-run's, which names the back ends and devices.
std::string version_lines();

}  // namespace collsim::cli
