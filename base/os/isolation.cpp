#include "base/os/isolation.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/wait.h>

#include <algorithm>
#include <list>
#include <vector>

#include "base/error.hpp"
#include "base/os/process.hpp"
#include "base/os/reply.hpp"

namespace collsim {
namespace {

struct Child {
  Child(int number, const std::function<std::string(int)>& task)
      : index(number),
        process([&](int pipe) { return os::send_reply(pipe, [&] { return task(number); }); }) {}

  int index;
  os::Process process;
};

std::string result_of(os::Process& process) {
  const int status = process.wait_for_exit();
  if (std::optional<std::string> result = os::parse_reply(process.output()))
    return *std::move(result);
  if (!WIFSIGNALED(status)) throw RunError("the simulation ended with no result");
  throw RunError("the simulation was ended by signal {}{}", WTERMSIG(status),
                 WTERMSIG(status) == SIGKILL ? "; it may have run out of memory" : "");
}

void deliver_result(Child& child, const std::function<void(int, const std::string&)>& done,
                    const TaskCallbacks& callbacks) {
  std::string result;
  try {
    result = result_of(child.process);
  } catch (const std::runtime_error& error) {
    if (!callbacks.failed) throw;
    callbacks.failed(child.index, error.what());
    return;
  }
  done(child.index, result);
}

}  // namespace

void run_in_processes(int count, int jobs, const std::function<std::string(int)>& task,
                      const std::function<void(int, const std::string&)>& done,
                      const TaskCallbacks& callbacks) {
  const int timeout_ms = callbacks.tick ? 500 : -1;
  std::list<Child> children;
  for (int next = 0; next < count || !children.empty();) {
    for (; next < count && std::ssize(children) < std::max(jobs, 1); ++next)
      children.emplace_back(next, task);
    std::vector<pollfd> pipes;
    pipes.reserve(children.size());
    for (const Child& child : children) pipes.push_back({child.process.pipe().get(), POLLIN, 0});
    if (poll(pipes.data(), pipes.size(), timeout_ms) < 0 && errno != EINTR)
      throw RunError("cannot wait for a simulation: {}", os::system_error_text());
    auto child = children.begin();
    for (const pollfd& polled : pipes) {
      if (polled.revents != 0) child->process.read_some();
      if (child->process.pipe().is_open()) {
        ++child;
      } else {
        deliver_result(*child, done, callbacks);
        child = children.erase(child);
      }
    }
    if (callbacks.tick) callbacks.tick();
  }
}

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace collsim
