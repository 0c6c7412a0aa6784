// The control plane of a job: small collectives among its processes, and the detection of failures.
#pragma once

#include <condition_variable>
#include <thread>

#include "validation/team/frames.hpp"
#include "validation/team/heartbeat.hpp"
#include "validation/team/join.hpp"

namespace collsim::real {

/// All the processes of a job, connected through rank 0 by sockets that carry no collective's data.
///
/// A monitor thread in each process sends heartbeats. It watches for a rank that dies, falls silent
/// or fails, and for a job that makes no progress. The first such reason is sent to all ranks, and
/// aborts their workers. If a worker is stuck in a library, the monitor exits with status 1.
class Team {
 public:
  /// Called with the reason for a failure, on the one rank that reports it: rank 0, or rank 1 if
  /// rank 0 is lost. It may run on either thread, and must not throw or use the team.
  using FailureCallback = std::function<void(const std::string& reason)>;

  /// Returns the error that a library has met in the background, or an empty string.
  using ErrorPoll = std::function<std::string()>;

  /// Returns when all ranks have joined. A job that goes wrong ends within `timeout`.
  Team(const Rendezvous& rendezvous, Seconds timeout, FailureCallback on_failure = {});
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  int rank() const { return launch_.rank; }
  int size() const { return launch_.size; }
  const os::Launch& launch() const { return launch_; }
  const Address& own_address() const { return own_address_; }
  const std::string& token() const { return token_; }
  Seconds timeout() const { return timeout_; }
  Heartbeat& heartbeat() { return heartbeat_; }

  /// Returns each rank's `mine`, by rank. Every rank must make the same calls in the same order.
  std::vector<std::string> allgather(const std::string& mine);
  void barrier() { allgather(""); }
  /// The last barrier. A rank that exits after it has not failed.
  void leave();
  /// Aborts the job because of `error`, unless it has already ended. Returns the user's message.
  std::string fail(const std::exception& error);
  /// Has the monitor thread call `poll` with each heartbeat, since the worker may be blocked in the
  /// library, and abort the job on an error. An empty `poll` ends that.
  void watch_library(ErrorPoll poll);

 private:
  struct Peer {
    os::Descriptor socket;
    FrameReader reader{std::size_t{1} << 28U};
    std::string position = "the start";
    std::string beats{};
    Seconds silence{};
    std::optional<std::string> contribution{};
  };

  std::vector<std::string> run_allgather(const std::string& kind, const std::string& mine);
  void monitor();
  // The functions below are called with the mutex held.
  void send_to_peers(const Frame& frame);
  void receive_from(int peer);
  void handle_frame(int peer, Frame frame);
  /// Sends a heartbeat, and checks the timeouts.
  void tick(Seconds elapsed);
  void poll_library(Seconds elapsed);
  void abort_for_own_error(const std::string& error);
  /// Does nothing if the job has already ended. `rank0_lost` makes rank 1 the rank that reports.
  void abort_job(const std::string& reason, bool rank0_lost = false);
  /// True if rank 0 has sent no heartbeat for half the timeout. A failure that arrives then is a
  /// peer's notice that rank 0 stalled, which rank 0 reads and passes on if it resumes.
  bool rank0_was_silent() const;
  std::string describe_peer(int peer, std::string_view event) const;
  std::string describe_no_progress() const;

  os::Launch launch_;
  Address own_address_;
  Seconds timeout_;
  FailureCallback on_failure_;
  std::string token_;
  Heartbeat heartbeat_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Peer> peers_;  // by rank; a rank other than 0 holds only peers_[0]
  int contributions_ = 0;
  std::string pending_kind_;  // the frame kind of the allgather in progress
  std::optional<Frame> gathered_;
  Seconds time_without_progress_{};
  ErrorPoll library_poll_;
  Seconds time_with_library_error_{};
  Clock::time_point last_tick_;
  bool ended_ = false;
  os::Descriptor quit_event_;
  std::thread monitor_;
};

}  // namespace collsim::real
