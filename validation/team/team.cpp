#include "validation/team/team.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cstdio>

#include "base/text.hpp"

namespace collsim::real {
namespace {

// The kinds of frame, each named by its first string. In an allgather, each rank sends rank 0 a
// contribution, and rank 0 answers with a frame of the same kind that holds them all.
constexpr const char* heartbeat_frame = "heartbeat";
constexpr const char* contribution_frame = "offer";
constexpr const char* last_contribution_frame = "last offer";
constexpr const char* failure_frame = "failure";

// Fractions of the timeout. The remainder leaves time to tell the other ranks, and to exit.
constexpr double silence_fraction = 0.7;
constexpr double no_progress_fraction = 0.8;

Seconds heartbeat_interval(Seconds timeout) {
  return std::min(timeout / 40, Seconds(0.1));
}

/// The time allowed for the reason for an abort to arrive, or for a worker to act on it.
Seconds grace_period(Seconds timeout) {
  return std::min(timeout / 8, Seconds(2));
}

}  // namespace

Team::Team(const Rendezvous& rendezvous, Seconds timeout, FailureCallback on_failure)
    : launch_(rendezvous.launch),
      own_address_(rendezvous.own_address),
      timeout_(timeout),
      on_failure_(std::move(on_failure)),
      quit_event_(eventfd(0, EFD_CLOEXEC)) {
  ControlSockets control = join_ranks(rendezvous, timeout * no_progress_fraction);
  if (!quit_event_.is_open()) throw RunError("too many files are open; raise `ulimit -n`");
  token_ = std::move(control.token);
  for (os::Descriptor& socket : control.sockets) peers_.push_back({std::move(socket)});
  monitor_ = std::thread([this] { monitor(); });
}

Team::~Team() {
  eventfd_write(quit_event_.get(), 1);
  monitor_.join();
}

std::vector<std::string> Team::allgather(const std::string& mine) {
  return run_allgather(contribution_frame, mine);
}

void Team::leave() {
  run_allgather(last_contribution_frame, "");
}

std::vector<std::string> Team::run_allgather(const std::string& kind, const std::string& mine) {
  std::unique_lock lock(mutex_);
  heartbeat_.beat();
  if (rank() == 0) {
    handle_frame(0, {kind, mine});
  } else {
    pending_kind_ = kind;
    send_to_peers({kind, mine});
  }
  changed_.wait(lock, [&] { return gathered_ || heartbeat_.aborted(); });
  if (!gathered_) throw JobAborted("{}", heartbeat_.abort_reason());
  std::vector<std::string> all(gathered_->begin() + 1, gathered_->end());
  gathered_.reset();
  return all;
}

std::string Team::fail(const std::exception& error) {
  std::unique_lock lock(mutex_);
  if (dynamic_cast<const PeerLost*>(&error) != nullptr)
    changed_.wait_for(lock, grace_period(timeout_), [&] { return heartbeat_.aborted(); });
  const std::string own = error.what();
  abort_for_own_error(own);
  ended_ = true;
  return dynamic_cast<const JobAborted*>(&error) != nullptr ? own : heartbeat_.abort_reason();
}

void Team::watch_library(ErrorPoll poll) {
  const std::scoped_lock lock(mutex_);
  library_poll_ = std::move(poll);
}

void Team::abort_for_own_error(const std::string& error) {
  abort_job(fmt::format("rank {} failed in {}: {}", rank(), heartbeat_.position(), error));
}

void Team::poll_library(Seconds elapsed) {
  const std::string error = library_poll_ ? library_poll_() : "";
  if (error.empty()) return;
  // As with PeerLost, the cause may be another rank's failure, which is the better reason to give.
  time_with_library_error_ += elapsed;
  if (time_with_library_error_ > grace_period(timeout_)) abort_for_own_error(error);
}

void Team::send_to_peers(const Frame& frame) {
  const std::string bytes = encode_frame(frame);
  for (const Peer& peer : peers_) {
    // After half a frame nothing more can be sent, so the peer is cut off.
    if (peer.socket.is_open() && !send_bytes(peer.socket, bytes, timeout_ * silence_fraction))
      shutdown(peer.socket.get(), SHUT_RDWR);
  }
}

bool Team::rank0_was_silent() const {
  const Seconds silence = rank() == 0 ? Seconds(Clock::now() - last_tick_) : peers_[0].silence;
  return silence > timeout_ / 2;
}

void Team::abort_job(const std::string& reason, bool rank0_lost) {
  if (ended_ || heartbeat_.aborted()) return;
  heartbeat_.abort(reason);
  // The report comes first, since a launcher kills the rest of a job once a rank has ended.
  if (on_failure_ && rank() == (rank0_lost ? 1 : 0)) on_failure_(reason);
  send_to_peers({failure_frame, reason});
  changed_.notify_all();
}

void Team::handle_frame(int peer, Frame frame) {
  const std::string kind = frame.front();
  if (kind == heartbeat_frame && frame.size() == 3) {
    if (std::exchange(peers_[peer].beats, frame[1]) != frame[1]) time_without_progress_ = {};
    peers_[peer].position = frame[2];
    return;
  }
  if (kind == failure_frame) {
    abort_job(frame.back(), rank0_was_silent());
    return;
  }
  // Ranks that do not make the same calls would otherwise wait for each other for ever.
  const bool expected =
      rank() == 0 ? !peers_[peer].contribution && (contributions_ == 0 || kind == pending_kind_)
                  : std::ssize(frame) == size() + 1 && kind == std::exchange(pending_kind_, {});
  if (!expected || (kind != contribution_frame && kind != last_contribution_frame)) {
    abort_job(describe_peer(peer, "is out of step with the others"));
    return;
  }
  if (rank() == 0) {
    pending_kind_ = kind;
    peers_[peer].contribution = frame.back();
    if (++contributions_ < size()) return;
    contributions_ = 0;
    frame = {kind};
    for (Peer& each : peers_) frame.push_back(std::exchange(each.contribution, {}).value_or(""));
    send_to_peers(frame);
  }
  gathered_ = std::move(frame);
  ended_ = kind == last_contribution_frame;
  changed_.notify_all();
}

std::string Team::describe_peer(int peer, std::string_view event) const {
  return fmt::format("rank {} {}; it was last seen in {}", peer, event, peers_[peer].position);
}

std::string Team::describe_no_progress() const {
  std::vector<std::string> ranks;
  for (int peer = 0; peer < size(); ++peer) {
    if (!peers_[peer].contribution)
      ranks.push_back(fmt::format("rank {} (in {})", peer, peers_[peer].position));
  }
  return fmt::format("the job stalled for {:.1f}s at {}; if it is only slow, raise --timeout",
                     time_without_progress_.count(), listed(ranks, 8));
}

void Team::receive_from(int peer) {
  Peer& from = peers_[peer];
  while (std::optional<Frame> frame = from.reader.read(from.socket)) {
    handle_frame(peer, *std::move(frame));
    from.silence = {};
  }
  if (!from.reader.broken()) return;
  from.socket = {};
  abort_job(describe_peer(peer, "died"), peer == 0);
}

void Team::tick(Seconds elapsed) {
  const Frame own{heartbeat_frame, std::to_string(heartbeat_.beats()), heartbeat_.position()};
  send_to_peers(own);
  poll_library(elapsed);
  for (std::size_t peer = 0; peer < peers_.size(); ++peer) {
    if (!peers_[peer].socket.is_open()) continue;
    const Seconds silence = peers_[peer].silence += elapsed;
    if (silence > timeout_ * silence_fraction)
      abort_job(describe_peer(static_cast<int>(peer),
                              fmt::format("stalled: it was silent for {:.1f}s", silence.count())),
                peer == 0);
  }
  if (rank() != 0) return;
  time_without_progress_ += elapsed;
  handle_frame(0, own);
  if (time_without_progress_ > timeout_ * no_progress_fraction) abort_job(describe_no_progress());
}

void Team::monitor() {
  const Seconds interval = heartbeat_interval(timeout_);
  std::vector<pollfd> watched(peers_.size() + 1, {quit_event_.get(), POLLIN, 0});
  Seconds since_abort{};
  last_tick_ = Clock::now();
  while (true) {
    for (std::size_t peer = 0; peer < peers_.size(); ++peer)
      watched[peer].fd = peers_[peer].socket.get();
    poll(watched.data(), watched.size(), static_cast<int>(interval.count() * 1000) + 1);
    if (watched.back().revents != 0) return;
    const std::scoped_lock lock(mutex_);
    for (std::size_t peer = 0; peer < peers_.size(); ++peer) {
      if (watched[peer].revents != 0) receive_from(static_cast<int>(peer));
    }
    if (ended_ || Clock::now() - last_tick_ < interval) continue;
    // Time for which the whole job was suspended does not count.
    const Seconds elapsed = std::min<Seconds>(Clock::now() - last_tick_, 4 * interval);
    last_tick_ = Clock::now();
    if (!heartbeat_.aborted()) {
      tick(elapsed);
      continue;
    }
    since_abort += elapsed;
    if (since_abort > grace_period(timeout_)) {
      static_cast<void>(
          std::fputs(fmt::format("collsim: {}\n", heartbeat_.abort_reason()).c_str(), stderr));
      _exit(1);
    }
  }
}

}  // namespace collsim::real
