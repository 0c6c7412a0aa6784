// The shell commands that a log shows, and the runs that each of their variables reaches.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "validation/measurements/measurements.hpp"

namespace collsim::logs {

/// "all_reduce" for a word such as "./build/all_reduce_perf", or else empty.
std::string test_named_by(const std::string& word);

class CommandLines {
 public:
  /// Takes a line's words in lower case. True if they end a command that starts a test. A line
  /// that is no command labels the next run, as "testing NCCL_ALGO=Ring" does; one of prose does
  /// so only if it ends in a colon.
  bool read(const std::vector<std::string>& words, bool is_prose);
  /// Gives a run that begins here each variable that NCCL's own messages have not given it.
  void start_run(RunFacts& facts);

  /// The variables that prose has named since the last call, and that were not taken.
  std::vector<std::string> take_passed_over();

 private:
  using Variables = std::map<std::string, std::string>;
  enum class Prompt : std::uint8_t { none, typed, traced };

  bool read_statement(std::span<const std::string> words, Prompt prompt, bool is_prose);
  void read_command(const Variables& given, Prompt prompt, bool runs_once);

  std::vector<std::string> continued_;  // lines that ended in a backslash
  // Each of these overrides those above it.
  Variables exported_;  // last until they are set again or unset
  Variables script_;    // of a script or a loop, for every run up to the next command
  Variables command_;   // for one run
  Variables label_;     // for the next command or run
  bool script_has_run_ = false;
  int open_loops_ = 0;
  std::vector<std::string> passed_over_;
};

}  // namespace collsim::logs
