// What a command says on standard error while it works.
#pragma once

#include <chrono>
#include <string_view>

namespace collsim::cli {

/// Something that the user should know, but that stops nothing.
void note(std::string_view sentence);
/// Something that the input did not say.
void assume(std::string_view sentence);

/// A bar, if standard error is a terminal. It is wiped when it goes.
class ProgressBar {
 public:
  explicit ProgressBar(std::string_view opening = "building and verifying schedules");
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(int done, int total, std::string_view verb = "simulated") const;
  /// For a long run, of whose work `share` has been done since this was made. A log gets a line
  /// now and then.
  void show_time_left(int done, int total, double share);

 private:
  using Clock = std::chrono::steady_clock;

  bool visible_;
  Clock::time_point start_ = Clock::now();
  std::chrono::duration<double> next_line_{5};
};

}  // namespace collsim::cli
