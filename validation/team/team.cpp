#include "validation/team/team.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cstdio>

#include "base/text.hpp"

namespace collsim::real {
namespace {

// A frame's first string. Rank 0 answers the offers with a frame of their kind that holds them all.
constexpr const char* heartbeat = "heartbeat";
constexpr const char* offer = "offer";
constexpr const char* last_offer = "last offer";
constexpr const char* failure = "failure";

// Shares of the timeout. They leave time to tell the others, and to end.
constexpr double silence_allowed = 0.7;
constexpr double standstill_allowed = 0.8;

Seconds heartbeat_interval(Seconds timeout) {
  return std::min(timeout / 40, Seconds(0.1));
}

/// For a verdict to arrive, or for a rank to act on one.
Seconds grace(Seconds timeout) {
  return std::min(timeout / 8, Seconds(2));
}

}  // namespace

Team::Team(const Meeting& meeting, Seconds timeout, Reporter reporter)
    : launch_(meeting.launch),
      own_address_(meeting.own_address),
      timeout_(timeout),
      reporter_(std::move(reporter)),
      quit_(eventfd(0, EFD_CLOEXEC)) {
  Star star = join(meeting, timeout * standstill_allowed);
  if (!quit_.is_open()) throw RunError("too many files are open; raise `ulimit -n`");
  token_ = std::move(star.token);
  for (os::Descriptor& socket : star.sockets) peers_.push_back({std::move(socket)});
  watcher_ = std::thread([this] { watch(); });
}

Team::~Team() {
  eventfd_write(quit_.get(), 1);
  watcher_.join();
}

std::vector<std::string> Team::share(const std::string& mine) {
  return gather(offer, mine);
}

void Team::leave() {
  gather(last_offer, "");
}

std::vector<std::string> Team::gather(const std::string& kind, const std::string& mine) {
  std::unique_lock lock(mutex_);
  pulse_.beat();
  if (rank() == 0) {
    handle(0, {kind, mine});
  } else {
    offered_ = kind;
    send_to_peers({kind, mine});
  }
  changed_.wait(lock, [&] { return gathered_ || pulse_.stopped(); });
  if (!gathered_) throw JobAborted("{}", pulse_.verdict());
  std::vector<std::string> all(gathered_->begin() + 1, gathered_->end());
  gathered_.reset();
  return all;
}

std::string Team::fail(const std::exception& error) {
  std::unique_lock lock(mutex_);
  if (dynamic_cast<const PeerLost*>(&error) != nullptr)
    changed_.wait_for(lock, grace(timeout_), [&] { return pulse_.stopped(); });
  const std::string own = error.what();
  conclude(fmt::format("rank {} failed in {}: {}", rank(), pulse_.position(), own));
  over_ = true;
  return dynamic_cast<const JobAborted*>(&error) != nullptr ? own : pulse_.verdict();
}

void Team::send_to_peers(const Frame& frame) {
  const std::string bytes = encode_frame(frame);
  for (const Peer& peer : peers_) {
    // After half a frame nothing more can be sent, so the peer is cut off.
    if (peer.socket.is_open() && !send_bytes(peer.socket, bytes, timeout_ * silence_allowed))
      shutdown(peer.socket.get(), SHUT_RDWR);
  }
}

bool Team::rank0_was_silent() const {
  const Seconds silence = rank() == 0 ? Seconds(Clock::now() - last_tick_) : peers_[0].silence;
  return silence > timeout_ / 2;
}

void Team::conclude(const std::string& verdict, bool rank0_lost) {
  if (over_ || pulse_.stopped()) return;
  pulse_.stop(verdict);
  // The report comes first, since a launcher kills the rest of a job once a rank has ended.
  if (reporter_ && rank() == (rank0_lost ? 1 : 0)) reporter_(verdict);
  send_to_peers({failure, verdict});
  changed_.notify_all();
}

void Team::handle(int peer, Frame frame) {
  const std::string kind = frame.front();
  if (kind == heartbeat && frame.size() == 3) {
    if (std::exchange(peers_[peer].beats, frame[1]) != frame[1]) standstill_ = {};
    peers_[peer].position = frame[2];
    return;
  }
  if (kind == failure) {
    conclude(frame.back(), rank0_was_silent());
    return;
  }
  // Ranks that do not make the same calls would otherwise wait for each other for ever.
  const bool in_turn = rank() == 0
                           ? !peers_[peer].offer && (offers_ == 0 || kind == offered_)
                           : std::ssize(frame) == size() + 1 && kind == std::exchange(offered_, {});
  if (!in_turn || (kind != offer && kind != last_offer)) {
    conclude(about(peer, "is out of step with the others"));
    return;
  }
  if (rank() == 0) {
    offered_ = kind;
    peers_[peer].offer = frame.back();
    if (++offers_ < size()) return;
    offers_ = 0;
    frame = {kind};
    for (Peer& each : peers_) frame.push_back(std::exchange(each.offer, {}).value_or(""));
    send_to_peers(frame);
  }
  gathered_ = std::move(frame);
  over_ = kind == last_offer;
  changed_.notify_all();
}

std::string Team::about(int peer, std::string_view event) const {
  return fmt::format("rank {} {}; it was last seen in {}", peer, event, peers_[peer].position);
}

std::string Team::about_standstill() const {
  std::vector<std::string> ranks;
  for (int peer = 0; peer < size(); ++peer) {
    if (!peers_[peer].offer)
      ranks.push_back(fmt::format("rank {} (in {})", peer, peers_[peer].position));
  }
  return fmt::format("the job stalled for {:.1f}s at {}; if it is only slow, raise --timeout",
                     standstill_.count(), listed(ranks, 8));
}

void Team::hear(int peer) {
  Peer& from = peers_[peer];
  while (std::optional<Frame> frame = from.reader.read(from.socket)) {
    handle(peer, *std::move(frame));
    from.silence = {};
  }
  if (!from.reader.broken()) return;
  from.socket = {};
  conclude(about(peer, "died"), peer == 0);
}

void Team::tick(Seconds elapsed) {
  const Frame own{heartbeat, std::to_string(pulse_.beats()), pulse_.position()};
  send_to_peers(own);
  for (std::size_t peer = 0; peer < peers_.size(); ++peer) {
    if (!peers_[peer].socket.is_open()) continue;
    const Seconds silence = peers_[peer].silence += elapsed;
    if (silence > timeout_ * silence_allowed)
      conclude(about(static_cast<int>(peer),
                     fmt::format("stalled: it was silent for {:.1f}s", silence.count())), peer == 0);
  }
  if (rank() != 0) return;
  standstill_ += elapsed;
  handle(0, own);
  if (standstill_ > timeout_ * standstill_allowed) conclude(about_standstill());
}

void Team::watch() {
  const Seconds interval = heartbeat_interval(timeout_);
  std::vector<pollfd> watched(peers_.size() + 1, {quit_.get(), POLLIN, 0});
  Seconds since_verdict{};
  last_tick_ = Clock::now();
  while (true) {
    for (std::size_t peer = 0; peer < peers_.size(); ++peer)
      watched[peer].fd = peers_[peer].socket.get();
    poll(watched.data(), watched.size(), static_cast<int>(interval.count() * 1000) + 1);
    if (watched.back().revents != 0) return;
    const std::scoped_lock lock(mutex_);
    for (std::size_t peer = 0; peer < peers_.size(); ++peer) {
      if (watched[peer].revents != 0) hear(static_cast<int>(peer));
    }
    if (over_ || Clock::now() - last_tick_ < interval) continue;
    // Time for which the whole job was suspended does not count.
    const Seconds elapsed = std::min<Seconds>(Clock::now() - last_tick_, 4 * interval);
    last_tick_ = Clock::now();
    if (!pulse_.stopped()) {
      tick(elapsed);
      continue;
    }
    since_verdict += elapsed;
    if (since_verdict > grace(timeout_)) {
      static_cast<void>(std::fputs(fmt::format("collsim: {}\n", pulse_.verdict()).c_str(), stderr));
      _exit(1);
    }
  }
}

}  // namespace collsim::real
