#include "validation/team/local_ranks.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <deque>

#include "base/error.hpp"
#include "base/os/process.hpp"
#include "base/os/reply.hpp"

namespace collsim::real {
namespace {

/// Raises the limit on open files, and restores the calling program's limit when destroyed.
class RaisedFileLimit {
 public:
  RaisedFileLimit() : known_(getrlimit(RLIMIT_NOFILE, &before_) == 0) { raise_open_file_limit(); }
  RaisedFileLimit(const RaisedFileLimit&) = delete;
  RaisedFileLimit& operator=(const RaisedFileLimit&) = delete;
  ~RaisedFileLimit() {
    if (known_) setrlimit(RLIMIT_NOFILE, &before_);
  }

 private:
  rlimit before_{};
  bool known_;
};

/// Throws the error in a rank's `output`. `earlier` describes any other rank's death before this,
/// which may be the cause.
[[noreturn]] void throw_rank_error(const std::string& output, const std::string& earlier) {
  // With no reply, the rank was stuck in a library, and has given the cause on standard error.
  std::string message = "the job failed";
  try {
    os::parse_reply(output);
  } catch (const RunError& error) {
    message = error.what();
  }
  throw RunError("{}{}{}", earlier, earlier.empty() ? "" : ": ", message);
}

}  // namespace

std::string run_local_ranks(Rendezvous rendezvous, Seconds timeout,
                            const std::function<std::string(Rendezvous)>& work) {
  const RaisedFileLimit pipe_for_each_rank;
  std::deque<os::Process> ranks;
  for (int rank = 0; rank < rendezvous.launch.size; ++rank) {
    rendezvous.launch.rank = rendezvous.launch.local_rank = rank;
    ranks.emplace_back(
        [&](int pipe) { return os::send_reply(pipe, [&] { return work(rendezvous); }); });
    rendezvous.listening_socket.reset();
  }

  // A rank that is killed says nothing, so the others get a moment to say where it was.
  constexpr Seconds grace_period(1);
  constexpr std::chrono::milliseconds tick(50);
  Seconds all_stopped_for{};
  std::string killed_rank;
  auto deadline = Clock::time_point::max();
  std::vector<pollfd> watched(ranks.size(), {-1, POLLIN, 0});
  for (std::size_t running = ranks.size(); running > 0 && Clock::now() < deadline;) {
    for (std::size_t rank = 0; rank < ranks.size(); ++rank)
      watched[rank].fd = ranks[rank].pipe().get();
    poll(watched.data(), watched.size(), static_cast<int>(tick.count()));
    // Ranks detect each other's stalls, unless all are stopped by a signal. That is detected here.
    all_stopped_for =
        std::cmp_equal(std::ranges::count_if(ranks, &os::Process::is_stopped), running)
            ? all_stopped_for + Seconds(tick)
            : Seconds{};
    if (all_stopped_for > timeout * 0.7)
      throw RunError("rank {} stalled: it is stopped, and so is any other",
                     std::ranges::find_if(ranks, &os::Process::is_stopped) - ranks.begin());
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      if (watched[rank].revents == 0) continue;
      os::Process& process = ranks[rank];
      process.read_some();
      if (process.pipe().is_open()) continue;
      --running;
      const int status = process.wait_for_exit();
      if (os::is_success_reply(process.output())) continue;
      if (WIFEXITED(status) || !process.output().empty())
        throw_rank_error(process.output(), killed_rank);
      if (!killed_rank.empty()) continue;
      killed_rank = fmt::format("rank {} {}", rank, os::describe_exit_status(status));
      deadline = deadline_after(grace_period);
    }
  }
  if (!killed_rank.empty()) throw RunError("{}", killed_rank);
  std::optional<std::string> result = os::parse_reply(ranks.front().output());
  if (!result) throw RunError("rank 0 ended with no result");
  return *std::move(result);
}

}  // namespace collsim::real
