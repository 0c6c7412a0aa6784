#include "validation/team/local_ranks.hpp"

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

/// Lifts the limit on open files, and then gives the host program its own limit back.
class ManyDescriptors {
 public:
  ManyDescriptors() : known_(getrlimit(RLIMIT_NOFILE, &before_) == 0) { allow_many_descriptors(); }
  ManyDescriptors(const ManyDescriptors&) = delete;
  ManyDescriptors& operator=(const ManyDescriptors&) = delete;
  ~ManyDescriptors() {
    if (known_) setrlimit(RLIMIT_NOFILE, &before_);
  }

 private:
  rlimit before_{};
  bool known_;
};

/// `earlier` is the death of another rank, which may be the cause.
[[noreturn]] void rethrow(const std::string& output, const std::string& earlier) {
  // With no reply, the rank was stuck in a library, and has given the cause on standard error.
  std::string message = "the job failed";
  try {
    os::open_reply(output);
  } catch (const RunError& error) {
    message = error.what();
  }
  throw RunError("{}{}{}", earlier, earlier.empty() ? "" : ": ", message);
}

}  // namespace

std::string run_local_ranks(Meeting meeting, Seconds timeout,
                            const std::function<std::string(Meeting)>& work) {
  const ManyDescriptors one_for_each_rank;
  std::deque<os::Process> ranks;
  for (int rank = 0; rank < meeting.launch.size; ++rank) {
    meeting.launch.rank = meeting.launch.local_rank = rank;
    ranks.emplace_back(
        [&](int pipe) { return os::send_reply(pipe, [&] { return work(meeting); }); });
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
    stopped = std::cmp_equal(std::ranges::count_if(ranks, &os::Process::is_stopped), running)
                  ? stopped + Seconds(tick)
                  : Seconds{};
    if (stopped > timeout * 0.7)
      throw RunError("rank {} stalled: it is stopped, and so is any other",
                     std::ranges::find_if(ranks, &os::Process::is_stopped) - ranks.begin());
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      if (watched[rank].revents == 0) continue;
      os::Process& process = ranks[rank];
      process.read_some();
      if (process.pipe().is_open()) continue;
      --running;
      const int status = process.finish();
      if (os::is_result(process.output())) continue;
      if (WIFEXITED(status) || !process.output().empty()) rethrow(process.output(), silent_ending);
      if (!silent_ending.empty()) continue;
      silent_ending = fmt::format("rank {} {}", rank, os::describe_ending(status));
      deadline = deadline_after(moment);
    }
  }
  if (!silent_ending.empty()) throw RunError("{}", silent_ending);
  std::optional<std::string> result = os::open_reply(ranks.front().output());
  if (!result) throw RunError("rank 0 ended with no result");
  return *std::move(result);
}

}  // namespace collsim::real
