#include "base/os/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <iostream>

#include "base/error.hpp"

namespace collsim::os {
namespace {

int wait_for_status(pid_t child) {
  int status = unknown_status;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace

Process::Process(const std::function<int(int)>& work, int kill_signal) : kill_signal_(kill_signal) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw RunError("cannot open a pipe: {}", system_error_text());
  pipe_ = Descriptor(ends[0]);
  const Descriptor child_end(ends[1]);
  // Flush first, or the child would write the buffered output a second time.
  std::cout.flush();
  static_cast<void>(std::fflush(stdout));
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw RunError("cannot start a process: {}", system_error_text());
  if (pid_ > 0) return;
  pipe_ = {};
  // The child may fork too, so it must not inherit the host program's handling of SIGCHLD.
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  if (prctl(PR_SET_PDEATHSIG, kill_signal) != 0 || getppid() != parent) _exit(1);
  try {
    _exit(work(child_end.get()));
  } catch (...) {
    _exit(1);  // the child must not unwind into the parent's code
  }
}

Process::~Process() {
  // If the host program has reaped the child, the pid may now belong to another process.
  if (pid_ < 0 || waitpid(pid_, nullptr, WNOHANG) != 0) return;
  kill(pid_, kill_signal_);
  wait_for_status(pid_);
}

void Process::read_some() {
  std::array<char, 16'384> buffer{};
  const ssize_t got = read(pipe_.get(), buffer.data(), buffer.size());
  if (got > 0) {
    output_.append(buffer.data(), got);
  } else if (got == 0 || !should_retry()) {
    pipe_ = {};
  }
}

bool Process::is_stopped() const {
  siginfo_t info{};
  return pid_ > 0 && waitid(P_PID, pid_, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
         info.si_pid == pid_;
}

int Process::wait_for_exit() {
  while (pipe_.is_open()) read_some();
  return wait_for_status(std::exchange(pid_, -1));
}

void exec_program(const std::vector<std::string>& words) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  execvp(words.front().c_str(), arguments.data());
}

Descriptor memory_file(std::string_view content) {
  Descriptor file(memfd_create("collsim", MFD_CLOEXEC));
  if (!file.is_open() ||
      pwrite(file.get(), content.data(), content.size(), 0) != std::ssize(content))
    throw RunError("cannot make a file in memory: {}", system_error_text());
  return file;
}

std::string path_of(const Descriptor& descriptor) {
  return fmt::format("/proc/{}/fd/{}", getpid(), descriptor.get());
}

ProgramResult run_and_capture(const ProgramCall& call) {
  const Descriptor input = memory_file(call.input);
  Process process(
      [&](int pipe) {
        dup2(input.get(), STDIN_FILENO);
        dup2(pipe, STDOUT_FILENO);
        if (call.capture_errors) dup2(pipe, STDERR_FILENO);
        if (call.own_group) {
          setpgid(0, 0);
          static_cast<void>(std::signal(SIGTTOU, SIG_IGN));  // so that it can write to the terminal
        }
        exec_program(call.words);
        return 127;
      },
      call.kill_signal);
  const int status = process.wait_for_exit();
  return {status, process.output()};
}

std::string describe_exit_status(int status) {
  if (status == unknown_status) return "ended";
  if (WIFEXITED(status)) return fmt::format("ended with status {}", WEXITSTATUS(status));
  return fmt::format("was killed by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
}

}  // namespace collsim::os
