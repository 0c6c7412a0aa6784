// What mpirun, srun and torchrun tell a process through its environment.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace collsim::os {

using Environment = std::function<std::optional<std::string>(const std::string& name)>;

/// Looks in this process's environment. An empty variable counts as unset.
std::optional<std::string> environment_variable(const std::string& name);

/// A process's place among those that were started together.
struct Launch {
  int rank = 0;
  int size = 1;
  int local_rank = 0;        ///< among the ranks of its host
  bool one_host = false;     ///< the launcher says that all ranks share a host
  std::string job_name{};    ///< the same for all ranks, and for no other job that is running
  std::string job_secret{};  ///< likewise, and unknown to other users; may be empty
  int local_size = 0;        ///< the ranks of its host; 0 if the launcher does not say
  bool stale_port = false;   ///< RANK is left from another job, and so is any MASTER_PORT
};

/// Empty if no launcher started this process. Variables that another job left are passed over.
std::optional<Launch> find_launch(const Environment& environment = environment_variable);

}  // namespace collsim::os
