#include "sim/isolation.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <list>
#include <system_error>
#include <vector>

#include "topologies/error.hpp"

namespace collsim {
namespace {

// A child's reply ends with one of these, so a reply that was cut short is known by its lack.
constexpr std::string_view succeeded = "\n<done>";
constexpr std::string_view bad_input = "\n<input>";
constexpr std::string_view failed = "\n<failed>";

[[noreturn]] void system_failure(std::string_view what) {
  throw RunError("cannot {} for a simulation: {}", what, std::generic_category().message(errno));
}

std::string reply_of(const std::function<std::string()>& task) {
  try {
    return task().append(succeeded);
  } catch (const InputError& error) {
    return std::string(error.what()).append(bad_input);
  } catch (const std::bad_alloc&) {
    return std::string("out of memory").append(failed);
  } catch (const std::exception& error) {
    return std::string(error.what()).append(failed);
  } catch (...) {
    return std::string("an unknown exception").append(failed);
  }
}

class Child {
 public:
  Child(int index, const std::function<std::string()>& task) : index_(index) {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) system_failure("open a pipe");
    const pid_t parent = getpid();
    pid_ = fork();
    if (pid_ == 0) serve(parent, ends[1], task);
    close(ends[1]);
    pipe_ = ends[0];
    if (pid_ > 0) return;
    close(pipe_);
    system_failure("start a process");
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    close(pipe_);
    if (pid_ < 0) return;
    kill(pid_, SIGKILL);
    reap();
  }

  int index() const { return index_; }
  int pipe_end() const { return pipe_; }

  /// Takes what is waiting in the pipe. False once the child has closed it.
  bool read_some() {
    std::array<char, 4096> block{};
    const ssize_t count = read(pipe_, block.data(), block.size());
    if (count > 0) reply_.append(block.data(), count);
    return count > 0 || (count < 0 && errno == EINTR);
  }

  std::string result() {
    const int status = reap();
    const auto before = [&](std::string_view end) {
      return reply_.substr(0, reply_.size() - end.size());
    };
    if (reply_.ends_with(succeeded)) return before(succeeded);
    if (reply_.ends_with(bad_input)) throw InputError("{}", before(bad_input));
    if (reply_.ends_with(failed)) throw RunError("{}", before(failed));
    if (!WIFSIGNALED(status)) throw RunError("the simulation ended with no result");
    throw RunError("the simulation was ended by signal {}{}", WTERMSIG(status),
                   WTERMSIG(status) == SIGKILL ? "; it may have run out of memory" : "");
  }

 private:
  [[noreturn]] static void serve(pid_t parent, int out, const std::function<std::string()>& task) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    const std::string reply = reply_of(task);
    for (std::string_view left = reply; !left.empty();) {
      const ssize_t count = write(out, left.data(), left.size());
      if (count < 0 && errno != EINTR) _exit(1);
      left.remove_prefix(std::max<ssize_t>(count, 0));
    }
    _exit(0);
  }

  int reap() {
    int status = 0;
    while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
    }
    pid_ = -1;
    return status;
  }

  int index_;
  pid_t pid_ = -1;
  int pipe_ = -1;
  std::string reply_;
};

void hand_over(Child& child, const std::function<void(int, const std::string&)>& done,
               const Watchers& watchers) {
  std::string result;
  try {
    result = child.result();
  } catch (const std::runtime_error& error) {
    if (!watchers.failed) throw;
    watchers.failed(child.index(), error.what());
    return;
  }
  done(child.index(), result);
}

}  // namespace

void run_in_processes(int count, int jobs, const std::function<std::string(int)>& task,
                      const std::function<void(int, const std::string&)>& done) {
  run_in_processes(count, jobs, task, done, {});
}

void run_in_processes(int count, int jobs, const std::function<std::string(int)>& task,
                      const std::function<void(int, const std::string&)>& done,
                      const Watchers& watchers) {
  const int patience_ms = watchers.tick ? 500 : -1;
  std::list<Child> children;
  for (int next = 0; next < count || !children.empty();) {
    for (; next < count && std::ssize(children) < std::max(jobs, 1); ++next) {
      children.emplace_back(next, [&] { return task(next); });
    }
    std::vector<pollfd> pipes;
    pipes.reserve(children.size());
    for (const Child& child : children) pipes.push_back({child.pipe_end(), POLLIN, 0});
    if (poll(pipes.data(), pipes.size(), patience_ms) < 0 && errno != EINTR) system_failure("wait");
    auto child = children.begin();
    for (const pollfd& polled : pipes) {
      if (polled.revents == 0 || child->read_some()) {
        ++child;
      } else {
        hand_over(*child, done, watchers);
        child = children.erase(child);
      }
    }
    if (watchers.tick) watchers.tick();
  }
}

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace collsim
