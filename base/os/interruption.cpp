#include "base/os/interruption.hpp"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <new>

#include "base/os/descriptor.hpp"

namespace collsim::os {
namespace {

/// The lines of partial results, in memory shared with forked processes. Only written pages take
/// memory.
struct Finished {
  std::atomic<std::size_t> used;
  std::array<char, std::size_t{4} << 20U> text;
};

// A signal handler can only reach globals.
Finished* finished = nullptr;
pid_t first_process = 0;
std::atomic<int> holds = 0;
std::atomic<int> waiting = 0;
std::atomic<int> ending = 0;  // the signal that is ending the process
std::array<char, PATH_MAX> passing_file{};
std::array<char, PATH_MAX> saved_file{};

void end_now(int /*number*/ = 0) {
  static_cast<void>(std::signal(ending, SIG_DFL));
  kill(getpid(), ending);
}

/// Handles a second signal, which must end the process even if standard error is blocked. The grace
/// period lets the results print in full: just after Ctrl-C, a child gets a second signal from its
/// parent's death.
void end_soon() {
  constexpr unsigned grace_seconds = 3;
  static_cast<void>(std::signal(SIGALRM, end_now));
  if (const unsigned left = alarm(grace_seconds); left > 0) alarm(left);
}

void hand_over(std::string_view heading) {
  if (getpid() != first_process) return;
  if (const std::size_t used = finished->used.exchange(0); used > 0) {
    const std::string_view text(finished->text.data(), used);
    write_all(STDERR_FILENO, heading);
    write_all(STDERR_FILENO, text.substr(0, text.rfind('\n') + 1));
  }
  if (access(saved_file.data(), F_OK) != 0) return;
  write_all(STDERR_FILENO, "collsim: what was measured is saved in ");
  write_all(STDERR_FILENO, saved_file.data());
  write_all(STDERR_FILENO, "\n");
}

void set_path(std::array<char, PATH_MAX>& place, const std::string& path) {
  const Uninterrupted whole;
  place = {};
  if (path.size() < place.size()) path.copy(place.data(), path.size());
}

void end_by(int number) {
  if (int none = 0; !ending.compare_exchange_strong(none, number)) {
    end_soon();
    return;
  }
  if (passing_file[0] != '\0') unlink(passing_file.data());
  hand_over("\ncollsim: interrupted; these results were finished:\n");
  end_now();
}

void on_signal(int number) {
  waiting = number;
  if (holds == 0) end_by(number);
}

}  // namespace

void handle_interruptions() {
  auto* pages = static_cast<Finished*>(
      mmap(nullptr, sizeof(Finished), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  if (pages == MAP_FAILED) throw std::bad_alloc();
  finished = pages;  // mmap fills the pages with zeros
  first_process = getpid();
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

Uninterrupted::Uninterrupted() {
  ++holds;
}

Uninterrupted::~Uninterrupted() {
  if (--holds == 0 && waiting != 0) end_by(waiting);
}

void keep_finished(std::string_view line) {
  if (finished == nullptr) return;
  std::size_t start = finished->used;
  do {
    if (start + line.size() >= finished->text.size()) return;
  } while (!finished->used.compare_exchange_weak(start, start + line.size() + 1));
  line.copy(&finished->text[start], line.size());
  finished->text[start + line.size()] = '\n';
}

void finished_are_saved_in(const std::string& path) {
  set_path(saved_file, path);
}

void hand_over_finished() {
  hand_over("collsim: these results were finished:\n");
}

void forget_finished() {
  if (finished != nullptr) finished->used = 0;
  if (saved_file[0] != '\0') unlink(saved_file.data());
}

void remove_if_interrupted(const std::string& path) {
  set_path(passing_file, path);
}

}  // namespace collsim::os
