#include "validation/team/door.hpp"

#include <poll.h>

#include "base/error.hpp"

namespace collsim::real {
namespace {

constexpr std::string_view protocol = "collsim-run 1";
constexpr std::size_t most_knock_bytes = 1024;
constexpr std::size_t most_waiting = 512;

/// Its time does not tell how much of a guess was right.
bool same_secret(const std::string& guess, const std::string& secret) {
  std::size_t difference = guess.size() ^ secret.size();
  for (std::size_t i = 0; i < guess.size() && i < secret.size(); ++i)
    difference |= static_cast<unsigned char>(guess[i] ^ secret[i]);
  return difference == 0;
}

}  // namespace

bool knock(const os::Descriptor& socket, const std::string& token, const Frame& purpose,
           Seconds patience) {
  Frame frame{std::string(protocol), token};
  frame.insert(frame.end(), purpose.begin(), purpose.end());
  return send_bytes(socket, encode_frame(frame), patience);
}

Door::Door(os::Descriptor listener, std::string token)
    : listener_(std::move(listener)), token_(std::move(token)) {}

std::optional<Door::Caller> Door::hear_waiting() {
  for (auto caller = waiting_.begin(); caller != waiting_.end();) {
    const std::optional<Frame> frame = caller->reader.read(caller->socket);
    if (!frame && !caller->reader.broken()) {
      ++caller;
      continue;
    }
    os::Descriptor socket = std::move(caller->socket);
    caller = waiting_.erase(caller);
    if (frame && frame->size() > 2 && frame->front() == protocol &&
        same_secret((*frame)[1], token_))
      return Caller{std::move(socket), {frame->begin() + 2, frame->end()}};
    ++strangers_;
  }
  return std::nullopt;
}

bool Door::accept_one() {
  os::Descriptor socket(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!socket.is_open()) {
    if (errno == EMFILE || errno == ENFILE)
      throw RunError("cannot accept a connection: {}; raise `ulimit -n`", os::system_error_text());
    return false;
  }
  if (waiting_.size() == most_waiting) {
    waiting_.pop_front();
    ++strangers_;
  }
  waiting_.push_back({std::move(socket), FrameReader(most_knock_bytes)});
  return true;
}

std::optional<Door::Caller> Door::admit(Seconds patience) {
  for (const auto deadline = deadline_after(patience); Clock::now() < deadline;) {
    if (std::optional<Caller> caller = hear_waiting()) return caller;
    if (accept_one()) continue;
    std::vector<pollfd> watched{{listener_.get(), POLLIN, 0}};
    for (const Waiting& caller : waiting_) watched.push_back({caller.socket.get(), POLLIN, 0});
    poll(watched.data(), watched.size(), 20);
  }
  return std::nullopt;
}

}  // namespace collsim::real
