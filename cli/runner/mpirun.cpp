#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <thread>

#include "base/error.hpp"
#include "base/os/interruption.hpp"
#include "base/os/process.hpp"
#include "cli/flags/run_flags.hpp"
#include "cli/installation.hpp"
#include "cli/runner/run.hpp"

namespace collsim::cli {

using namespace real;

std::string run_under_mpirun(Arguments arguments, int ranks, const std::string& partial_file) {
  // For Open MPI: TCP on loopback, as with the other back ends. The user's own settings stand.
  const bool crowded = std::cmp_greater(ranks, std::thread::hardware_concurrency());
  for (const auto& [name, value] :
       std::map<std::string, std::string>{{"pml", "ob1"},
                                          {"btl", "tcp,self"},
                                          {"btl_tcp_if_include", "lo"},
                                          {"oob_tcp_if_include", "lo"},
                                          {"rmaps_base_oversubscribe", "1"},
                                          {"hwloc_base_binding_policy", "none"},
                                          {"mpi_yield_when_idle", crowded ? "1" : "0"},
                                          {"orte_execute_quiet", "1"}}) {
    setenv(("OMPI_MCA_" + name).c_str(), value.c_str(), 0);
  }
  for (const char* name : {"OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"})
    setenv(name, "1", 0);
  // These belong to whatever started this process, and not to the ranks that it starts.
  for (const char* name : {"RANK", "WORLD_SIZE", "MASTER_PORT"}) unsetenv(name);

  arguments.values["local"].clear();
  if (!partial_file.empty()) arguments.values["partial"] = {partial_file};
  arguments.values["json"] = {"-"};
  std::vector<std::string> words = words_of(arguments, run_command_with({}).flags);
  words.insert(words.begin(), {"mpirun", "-np", std::to_string(ranks), runner_path()});
  // At a second signal, mpirun would leave its ranks and its files behind.
  const os::ProgramResult result =
      os::run_and_capture({.words = words, .ending = SIGTERM, .own_group = true});
  // The report of a run that failed comes with status 1, and is still to be shown.
  os::finished_are_saved_in(partial_file);
  if (Json::accept(result.output)) return result.output;
  if (const Json saved = Json::parse(std::ifstream(partial_file), nullptr, false);
      saved.is_object())
    return saved.dump();
  const int status = WIFEXITED(result.status) ? WEXITSTATUS(result.status) : 1;
  if (status == 127)
    throw InputError("--local with --backend mpi needs mpirun; install openmpi-bin");
  if (status == 2) throw InputError("the ranks could not start");
  throw RunError("the job failed: mpirun {}", os::describe_ending(result.status));
}

}  // namespace collsim::cli
