#include "cli/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "cli/output.hpp"

namespace collsim::cli {

ProgressBar::ProgressBar() : visible_(isatty(STDERR_FILENO) != 0) {
  if (visible_) tell("building and verifying schedules");
}

ProgressBar::~ProgressBar() {
  if (visible_) tell("\r\033[K");
}

void ProgressBar::show(int done, int total, std::string_view verb) const {
  constexpr int width = 40;
  if (!visible_) return;
  tell(fmt::format("\r[{:<{}}] {}/{} {}", std::string(width * done / total, '#'), width, done,
                   total, verb));
}

}  // namespace collsim::cli
