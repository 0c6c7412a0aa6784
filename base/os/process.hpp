// Child processes: forking with a pipe, and running other programs.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <string>
#include <vector>

#include "base/os/descriptor.hpp"

namespace collsim::os {

/// The status of a child that the host program reaped itself, for example by ignoring SIGCHLD. This
/// value means neither an exit nor a signal.
inline constexpr int unknown_status = -1;

/// A forked child with a pipe to its parent. The child gets `kill_signal` when this object is
/// destroyed or the parent dies.
class Process {
 public:
  /// `work` runs in the child. It takes the pipe's descriptor, and returns the exit status.
  explicit Process(const std::function<int(int pipe)>& work, int kill_signal = SIGKILL);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Returns the pipe's read end, which is closed once the child has closed the write end.
  const Descriptor& pipe() const { return pipe_; }
  /// Blocks until more output arrives or the pipe closes.
  void read_some();
  const std::string& output() const { return output_; }
  /// True if a signal such as SIGSTOP has suspended the child.
  bool is_stopped() const;
  /// Reads all output and reaps the child. Returns waitpid's status, or `unknown_status`.
  int wait_for_exit();

 private:
  pid_t pid_ = -1;
  int kill_signal_;
  Descriptor pipe_;
  std::string output_;
};

struct ProgramResult {
  int status;  ///< as from waitpid
  std::string output;
};

struct ProgramCall {
  std::vector<std::string> words;
  std::string input{};
  bool capture_errors = false;  ///< whether standard error joins the output
  int kill_signal = SIGKILL;
  bool own_group = false;  ///< a new process group: Ctrl-C is not delivered, only `kill_signal`
};

/// Runs a program to completion. The exit status is 127 if the program cannot be started.
ProgramResult run_and_capture(const ProgramCall& call);
/// Replaces this process with the program that `words` names. Returns only on failure.
void exec_program(const std::vector<std::string>& words);

/// Returns an in-memory file (a memfd) that holds `content`.
Descriptor memory_file(std::string_view content);
/// Returns the /proc path by which this user's other processes can open `descriptor`.
std::string path_of(const Descriptor& descriptor);

/// Describes a waitpid status, as in "ended with status 3" or "was killed by signal 9 (Killed)".
std::string describe_exit_status(int status);

}  // namespace collsim::os
