#pragma once

#include <string_view>

namespace collsim::cli {

/// A bar on standard error, if that is a terminal. It is wiped when it goes.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(int done, int total, std::string_view verb = "simulated") const;

 private:
  bool visible_;
};

}  // namespace collsim::cli
