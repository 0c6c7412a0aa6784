#include "base/os/interruption.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <new>

#include "base/os/descriptor.hpp"
#include "base/os/launcher.hpp"
#include "base/os/process.hpp"

namespace collsim::os {
namespace {

/// The lines of partial results, in memory shared with forked processes. Only written pages take
/// memory.
struct PartialResults {
  std::atomic<std::size_t> used;
  std::array<char, std::size_t{4} << 20U> text;
};

/// Holds the path of the memory file in which an ancestor keeps its PartialResults.
constexpr const char* shared_results_variable = "COLLSIM_PARTIAL_RESULTS";

/// Maps `file` or, if that is not open, new pages of zeros.
PartialResults* map_results(const Descriptor& file) {
  void* pages = mmap(nullptr, sizeof(PartialResults), PROT_READ | PROT_WRITE,
                     MAP_SHARED | (file.is_open() ? 0 : MAP_ANONYMOUS), file.get(), 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return static_cast<PartialResults*>(pages);
}

// A signal handler can only reach globals.
PartialResults* partial_results = nullptr;
pid_t main_pid = 0;  // the process that prints the results; 0 if that is an ancestor
std::atomic<int> guard_count = 0;
std::atomic<int> pending_signal = 0;
std::atomic<int> fatal_signal = 0;  // the signal that is ending the process
std::array<char, PATH_MAX> temporary_file{};
std::array<char, PATH_MAX> results_file{};

void exit_by_signal(int /*number*/ = 0) {
  static_cast<void>(std::signal(fatal_signal, SIG_DFL));
  kill(getpid(), fatal_signal);
}

/// Handles a second signal, which must end the process even if standard error is blocked. The grace
/// period lets the results print in full: just after Ctrl-C, a child gets a second signal from its
/// parent's death.
void exit_after_grace_period() {
  constexpr unsigned grace_seconds = 3;
  static_cast<void>(std::signal(SIGALRM, exit_by_signal));
  if (const unsigned left = alarm(grace_seconds); left > 0) alarm(left);
}

void print_results(std::string_view heading) {
  if (getpid() != main_pid) return;
  if (const std::size_t used = partial_results->used.exchange(0); used > 0) {
    const std::string_view text(partial_results->text.data(), used);
    write_all(STDERR_FILENO, heading);
    write_all(STDERR_FILENO, text.substr(0, text.rfind('\n') + 1));
  }
  if (access(results_file.data(), F_OK) != 0) return;
  write_all(STDERR_FILENO, "collsim: what was measured is saved in ");
  write_all(STDERR_FILENO, results_file.data());
  write_all(STDERR_FILENO, "\n");
}

void set_path(std::array<char, PATH_MAX>& buffer, const std::string& path) {
  const InterruptionGuard guard;
  buffer = {};
  if (path.size() < buffer.size()) path.copy(buffer.data(), path.size());
}

void shut_down(int number) {
  if (int none = 0; !fatal_signal.compare_exchange_strong(none, number)) {
    exit_after_grace_period();
    return;
  }
  if (temporary_file[0] != '\0') unlink(temporary_file.data());
  print_results("\ncollsim: interrupted; these results were finished:\n");
  exit_by_signal();
}

void on_signal(int number) {
  pending_signal = number;
  if (guard_count == 0) shut_down(number);
}

}  // namespace

void handle_interruptions() {
  const Descriptor shared(
      open(environment_variable(shared_results_variable).value_or("").c_str(), O_RDWR | O_CLOEXEC));
  partial_results = map_results(shared);
  if (!shared.is_open()) main_pid = getpid();
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART | SA_NODEFER;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before{};
    if (sigaction(number, nullptr, &before) == 0 && before.sa_handler != SIG_IGN)
      sigaction(number, &action, nullptr);
  }
}

InterruptionGuard::InterruptionGuard() {
  ++guard_count;
}

InterruptionGuard::~InterruptionGuard() {
  if (--guard_count == 0 && pending_signal != 0) shut_down(pending_signal);
}

void add_partial_result(std::string_view line) {
  if (partial_results == nullptr) return;
  std::size_t start = partial_results->used;
  do {
    if (start + line.size() >= partial_results->text.size()) return;
  } while (!partial_results->used.compare_exchange_weak(start, start + line.size() + 1));
  line.copy(&partial_results->text[start], line.size());
  partial_results->text[start + line.size()] = '\n';
}

void collect_partial_results_of_children() {
  static const Descriptor file = memory_file("");
  // Under a limit on the size of files, the children go on printing their own.
  if (partial_results == nullptr || ftruncate(file.get(), sizeof(PartialResults)) != 0) return;
  partial_results = map_results(file);
  setenv(shared_results_variable, path_of(file).c_str(), 1);
}

void set_partial_results_file(const std::string& path) {
  set_path(results_file, path);
}

void print_partial_results() {
  print_results("collsim: these results were finished:\n");
}

void discard_partial_results() {
  if (partial_results != nullptr) partial_results->used = 0;
  if (results_file[0] != '\0') unlink(results_file.data());
}

void remove_if_interrupted(const std::string& path) {
  set_path(temporary_file, path);
}

}  // namespace collsim::os
