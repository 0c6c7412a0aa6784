#pragma once

#include <chrono>

namespace collsim::cli {

/// The progress of a long run, on standard error: one line that is kept up to date on a terminal,
/// and a new line now and then in a log.
class TimeLeft {
 public:
  TimeLeft();
  TimeLeft(const TimeLeft&) = delete;
  TimeLeft& operator=(const TimeLeft&) = delete;
  ~TimeLeft();

  /// `share` of the work has been done since this was made.
  void show(int done, int total, double share);

 private:
  using Clock = std::chrono::steady_clock;

  bool on_terminal_;
  Clock::time_point start_ = Clock::now();
  std::chrono::duration<double> next_line_{5};
};

}  // namespace collsim::cli
