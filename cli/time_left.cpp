#include "cli/time_left.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "cli/output.hpp"

namespace collsim::cli {
namespace {

std::string roughly(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  if (seconds < 6000) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

TimeLeft::TimeLeft() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

TimeLeft::~TimeLeft() {
  if (on_terminal_) tell("\r\033[K");
}

void TimeLeft::show(int done, int total, double share) {
  const std::chrono::duration<double> spent = Clock::now() - start_;
  std::string text = fmt::format("{}/{} points", done, total);
  if (share > 1e-9)
    text += fmt::format(", about {} left", roughly(spent.count() * (1 / share - 1)));
  if (on_terminal_) {
    tell(fmt::format("\r{}\033[K", text));
  } else if (spent >= next_line_) {
    tell(fmt::format("collsim: {}\n", text));
    next_line_ = spent * 1.1 + std::chrono::seconds(5);
  }
}

}  // namespace collsim::cli
