#pragma once

namespace collsim {

/// This process's place among those that mpirun, srun or a Slurm array started.
struct Launch {
  int index = 0;
  int count = 1;
  int on_this_host = 1;
  bool speaks = true;  ///< false for all but one of those that share their standard output

  /// This process's share of the cores that it may use.
  int cores() const;
};

/// From the environment. It only steers the work, so a wrong guess changes no result.
Launch find_launch();

}  // namespace collsim
