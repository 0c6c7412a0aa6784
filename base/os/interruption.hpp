// Signal handling: on Ctrl-C, SIGTERM or SIGHUP the program prints its partial results and removes
// its temporary file before it exits. See docs/commands.md.
#pragma once

#include <string>
#include <string_view>

namespace collsim::os {

/// Installs the signal handlers; `main` calls this first. Without this call the other functions
/// here do nothing, so a program that uses the library keeps its own handlers. Ignored signals (as
/// under nohup) stay ignored, except SIGCHLD: the program needs the exit statuses of its children.
void handle_interruptions();

/// Defers interruptions while any guard exists, whichever thread receives the signal.
class InterruptionGuard {
 public:
  InterruptionGuard();
  InterruptionGuard(const InterruptionGuard&) = delete;
  InterruptionGuard& operator=(const InterruptionGuard&) = delete;
  ~InterruptionGuard();
};

/// Records a finished but unwritten result, which an interruption prints on standard error. Forked
/// processes may call this too.
void add_partial_result(std::string_view line);
/// Has programs that this one starts from now on add their partial results to its own, and print
/// none themselves. Call this before any result is added.
void collect_partial_results_of_children();
/// Sets the one file that an interruption names as holding the partial results, if that file
/// exists. An empty path clears the setting.
void set_partial_results_file(const std::string& path);
/// Prints the partial results now, for a command that fails before it can write its report.
void print_partial_results();
/// Drops the partial results and removes their file. Call this once the report is written.
void discard_partial_results();

/// Sets the one temporary file that an interruption removes. An empty path clears the setting.
void remove_if_interrupted(const std::string& path);

}  // namespace collsim::os
