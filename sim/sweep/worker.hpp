// How the processes of one sweep divide its work. This adds Slurm job arrays, and a share of the
// host's cores, to the ranks that os::find_launch reports.
#pragma once

namespace collsim {

/// This process's position among those that mpirun, srun or a Slurm job array started.
struct SweepWorker {
  int index = 0;
  int count = 1;
  int workers_on_host = 1;
  bool prints_output = true;  ///< true for only one of the workers that share a standard output

  /// This process's share of the cores that it may use.
  int cores() const;
};

/// Reads the environment. It only divides the work, so a wrong guess changes no result.
SweepWorker this_sweep_worker();

}  // namespace collsim
