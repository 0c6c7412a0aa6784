#include "validation/team/local_ranks.hpp"

#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdio>
#include <deque>

#include "topologies/error.hpp"
#include "validation/team/process.hpp"

namespace collsim::real {
namespace {

constexpr int run_failed = 1;
constexpr int bad_input = 2;

/// Writes the result or the error to the pipe. The exit status tells which it is.
int report_through(int pipe, const std::function<std::string()>& work) {
  std::string text;
  int status = 0;
  try {
    text = work();
  } catch (const std::exception& error) {
    text = error.what();
    status = dynamic_cast<const InputError*>(&error) != nullptr ? bad_input : run_failed;
  }
  return dprintf(pipe, "%s", text.c_str()) < 0 ? run_failed : status;
}

[[noreturn]] void rethrow(int status, const std::string& message, const std::string& earlier) {
  if (status == bad_input) throw InputError("{}", message);
  // With no message, the rank was stuck in a library, and has given the cause on standard error.
  throw RunError("{}{}{}", earlier, earlier.empty() ? "" : ": ",
                 message.empty() ? "the job failed" : message);
}

}  // namespace

std::string run_local_ranks(Meeting meeting, Seconds timeout,
                            const std::function<std::string(Meeting)>& work) {
  allow_many_descriptors();
  std::deque<Process> ranks;
  for (int rank = 0; rank < meeting.launch.size; ++rank) {
    meeting.launch.rank = meeting.launch.local_rank = rank;
    ranks.emplace_back(
        [&](int pipe) { return report_through(pipe, [&] { return work(meeting); }); });
    meeting.listener.reset();
  }

  // A rank that is killed says nothing, so the others get a moment to say where it was.
  constexpr Seconds moment(1);
  constexpr std::chrono::milliseconds tick(50);
  Seconds stopped{};
  std::string silent_ending;
  auto deadline = Clock::time_point::max();
  std::vector<pollfd> watched(ranks.size(), {-1, POLLIN, 0});
  for (std::size_t running = ranks.size(); running > 0 && Clock::now() < deadline;) {
    for (std::size_t rank = 0; rank < ranks.size(); ++rank)
      watched[rank].fd = ranks[rank].pipe().get();
    poll(watched.data(), watched.size(), static_cast<int>(tick.count()));
    // Ranks watch each other, unless none is left to.
    stopped = std::cmp_equal(std::ranges::count_if(ranks, &Process::is_stopped), running)
                  ? stopped + Seconds(tick)
                  : Seconds{};
    if (stopped > timeout * 0.7)
      throw RunError("rank {} stalled: it is stopped, and so is any other",
                     std::ranges::find_if(ranks, &Process::is_stopped) - ranks.begin());
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      if (watched[rank].revents == 0) continue;
      Process& process = ranks[rank];
      process.read_some();
      if (process.pipe().is_open()) continue;
      --running;
      const int status = process.finish();
      if (status == 0) continue;
      if (WIFEXITED(status)) rethrow(WEXITSTATUS(status), process.output(), silent_ending);
      if (!silent_ending.empty()) continue;
      silent_ending = fmt::format("rank {} {}", rank, describe_ending(status));
      deadline = deadline_after(moment);
    }
  }
  if (!silent_ending.empty()) throw RunError("{}", silent_ending);
  return ranks.front().output();
}

}  // namespace collsim::real
