#include "cli/installation.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/os/process.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace collsim::cli {
namespace {

namespace fs = std::filesystem;

fs::path program_folder() {
  std::error_code ignored;
  return fs::read_symlink("/proc/self/exe", ignored).parent_path();
}

}  // namespace

std::string runner_path() {
  const fs::path path = program_folder() / "collsim-run";
  if (access(path.c_str(), X_OK) != 0)
    throw RunError("{} is missing; build or install it beside collsim", path.string());
  return path;
}

std::optional<std::string> data_folder() {
  const fs::path above = program_folder().parent_path();
  for (const fs::path& folder : {above / "share" / "collsim", above}) {
    if (access((folder / "schemas" / "report.schema.json").c_str(), R_OK) == 0) return folder;
  }
  return std::nullopt;
}

std::string version_lines() {
  std::string runner;
  try {
    const os::ProgramResult result = os::run_and_capture({{runner_path(), "--version"}, "", true});
    runner = trim(result.output);
    if (result.status != 0)
      throw RunError("collsim-run {}: {}", os::describe_exit_status(result.status), runner);
  } catch (const RunError& error) {
    runner = fmt::format("no back ends, since {}", error.what());
  }
  return fmt::format("collsim {}\n{}\n", version(), runner);
}

}  // namespace collsim::cli
