// What Ctrl-C, SIGTERM and SIGHUP do before they end the program. See docs/limits.md.
#pragma once

#include <string>
#include <string_view>

namespace collsim::os {

/// For `main` to call first. Without it the rest does nothing, and a library's user keeps their own
/// signals. Those that were ignored, as by nohup, stay so, but for SIGCHLD: a program needs the
/// exit statuses of its children.
void handle_interruptions();

/// An interruption waits for as long as one of these exists, whichever thread it reaches.
class Uninterrupted {
 public:
  Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted();
};

/// A result that is finished but not yet written, for an interruption to print on standard error.
/// Forked processes may call it too.
void keep_finished(std::string_view line);
/// An interruption also names this file, if it exists. There is one at a time; an empty path is
/// none.
void finished_are_saved_in(const std::string& path);
/// Prints them now, for a command that fails before it can write them.
void hand_over_finished();
/// They have been written, so that file is removed.
void forget_finished();

/// An interruption removes this file. There is one at a time; an empty path is none.
void remove_if_interrupted(const std::string& path);

}  // namespace collsim::os
