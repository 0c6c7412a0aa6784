#pragma once

#include <condition_variable>
#include <thread>

#include "validation/team/frames.hpp"
#include "validation/team/join.hpp"
#include "validation/team/pulse.hpp"

namespace collsim::real {

/// All the processes of a job, joined through rank 0 on sockets that carry no collective's data.
///
/// A thread in each sends heartbeats, and watches for a rank that dies, falls silent or fails, and
/// for a job that makes no progress. The first cause is sent to all as the verdict, which stops
/// their pulses. If a process is then stuck in a library, that thread ends it with status 1.
class Team {
 public:
  /// Told the verdict on the one rank that is to report it: rank 0, or rank 1 if that is lost. It
  /// may run on either thread, and must not throw or use the team.
  using Reporter = std::function<void(const std::string& verdict)>;

  /// A job that goes wrong ends within `timeout`.
  Team(const Meeting& meeting, Seconds timeout, Reporter reporter = {});
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  int rank() const { return launch_.rank; }
  int size() const { return launch_.size; }
  const os::Launch& launch() const { return launch_; }
  const Address& own_address() const { return own_address_; }
  const std::string& token() const { return token_; }
  Seconds timeout() const { return timeout_; }
  Pulse& pulse() { return pulse_; }

  /// Each rank's `mine`, by rank. Every rank must make the same calls in the same order.
  std::vector<std::string> share(const std::string& mine);
  void barrier() { share(""); }
  /// A last barrier, after which a rank that ends is no failure.
  void leave();
  /// Ends the job because of `error`, unless it has ended already. Returns what to tell the user.
  std::string fail(const std::exception& error);

 private:
  struct Peer {
    os::Descriptor socket;
    FrameReader reader{std::size_t{1} << 28U};
    std::string position = "the start";
    std::string beats{};
    Seconds silence{};
    std::optional<std::string> offer{};
  };

  std::vector<std::string> gather(const std::string& kind, const std::string& mine);
  void watch();
  // These hold the mutex.
  void send_to_peers(const Frame& frame);
  void hear(int peer);
  void handle(int peer, Frame frame);
  void tick(Seconds elapsed);
  /// Does nothing if the job has already ended. `rank0_lost` makes rank 1 the rank that reports.
  void conclude(const std::string& verdict, bool rank0_lost = false);
  /// True if rank 0 has sent no heartbeat for half the timeout. A failure that arrives then is a
  /// peer's notice that rank 0 stalled, which rank 0 reads and passes on if it resumes.
  bool rank0_was_silent() const;
  std::string about(int peer, std::string_view event) const;
  std::string about_standstill() const;

  os::Launch launch_;
  Address own_address_;
  Seconds timeout_;
  Reporter reporter_;
  std::string token_;
  Pulse pulse_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Peer> peers_;  // by rank; others than rank 0 know only the first
  int offers_ = 0;
  std::string offered_;  // the kind of those offers
  std::optional<Frame> gathered_;
  Seconds standstill_{};
  Clock::time_point last_tick_;
  bool over_ = false;
  os::Descriptor quit_;
  std::thread watcher_;
};

}  // namespace collsim::real
