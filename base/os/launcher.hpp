// Reads a process's rank and job size from the environment that mpirun, srun or torchrun sets.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace collsim::os {

/// Looks up an environment variable. Tests substitute their own.
using Environment = std::function<std::optional<std::string>(const std::string& name)>;

/// Returns a variable of this process's environment. An empty variable counts as unset.
std::optional<std::string> environment_variable(const std::string& name);

/// A process's position in a job whose processes were launched together.
struct Launch {
  int rank = 0;
  int size = 1;
  int local_rank = 0;        ///< among the ranks on this host
  bool one_host = false;     ///< the launcher says that all ranks share a host
  std::string job_name{};    ///< the same for all ranks, and for no other job that is running
  std::string job_secret{};  ///< like job_name, but unknown to other users; may be empty
  int local_size = 0;        ///< the ranks on this host; 0 if the launcher does not say
  bool stale_port = false;   ///< RANK and any MASTER_PORT are left over from another job
};

/// Returns nullopt if no launcher started this process. Ignores variables left by another job.
std::optional<Launch> find_launch(const Environment& environment = environment_variable);

}  // namespace collsim::os
