#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <string>
#include <vector>

#include "base/os/descriptor.hpp"

namespace collsim::os {

/// The status of a process that the host program reaped itself, as it does by ignoring SIGCHLD. It
/// is neither an exit nor a signal.
inline constexpr int unknown_status = -1;

/// A forked process with a pipe to its parent. It gets `ending` if this goes, or the parent dies.
class Process {
 public:
  /// `work` is given the pipe's descriptor, and returns the exit status.
  explicit Process(const std::function<int(int pipe)>& work, int ending = SIGKILL);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Closed once the process has closed its end.
  const Descriptor& pipe() const { return pipe_; }
  /// Blocks until more has come, or the pipe has closed.
  void read_some();
  const std::string& output() const { return output_; }
  bool is_stopped() const;
  /// Reads all, and returns the status as from waitpid, or `unknown_status`.
  int finish();

 private:
  pid_t id_ = -1;
  int ending_;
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
  int ending = SIGKILL;
  bool own_group = false;  ///< whether it is kept from Ctrl-C, and so gets `ending` alone
};

/// Runs a program to its end. Its exit status is 127 if it cannot be started.
ProgramResult run_and_capture(const ProgramCall& call);
/// Replaces this process with the program. Returns only if that fails.
void become(const std::vector<std::string>& words);

/// A file in memory that holds `content`.
Descriptor memory_file(std::string_view content);
/// The path by which this user's processes can open a descriptor of this one.
std::string path_of(const Descriptor& descriptor);

/// "ended with status 3" or "was killed by signal 9 (Killed)"
std::string describe_ending(int status);

}  // namespace collsim::os
