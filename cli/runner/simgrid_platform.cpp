// collsim-run cannot link SimGrid, which defines MPI's functions too. So the collsim beside it
// reads a SimGrid platform, and hands back JSON.
#include <unistd.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/io/text_file.hpp"
#include "base/os/process.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/installation.hpp"
#include "topologies/fabric_json.hpp"
#include "topologies/readers/readers.hpp"

namespace collsim {

Fabric read_simgrid_platform(std::string_view text) {
  const std::string program = std::filesystem::path(cli::runner_path()).replace_filename("collsim");
  if (access(program.c_str(), X_OK) != 0) refuse_simgrid_platform();
  const os::ProgramResult result = os::run_and_capture(
      {{program, "topo", "/dev/stdin", "--json", "-"}, std::string(text), true});
  // Above the JSON are the assumptions, which it holds too.
  if (const std::string json = strip_surrounding_text(result.output, "{"); !json.empty())
    return read_fabric_json(json);
  constexpr std::string_view prefix = "collsim: /dev/stdin: ";
  const std::size_t at = result.output.find(prefix);
  if (at != std::string::npos)
    throw InputError("{}", trim(std::string_view(result.output).substr(at + prefix.size())));
  throw RunError("{} {}: {}", program, os::describe_exit_status(result.status),
                 trim(result.output));
}

}  // namespace collsim
