#include "validation/team/listener.hpp"

#include <poll.h>

#include "base/error.hpp"

namespace collsim::real {
namespace {

constexpr std::string_view protocol = "collsim-run 1";
constexpr std::size_t max_handshake_bytes = 1024;
constexpr std::size_t max_pending_clients = 512;

/// Compares in a time that does not reveal how much of a guess was right.
bool constant_time_equal(const std::string& guess, const std::string& secret) {
  std::size_t difference = guess.size() ^ secret.size();
  for (std::size_t i = 0; i < guess.size() && i < secret.size(); ++i)
    difference |= static_cast<unsigned char>(guess[i] ^ secret[i]);
  return difference == 0;
}

}  // namespace

bool send_handshake(const os::Descriptor& socket, const std::string& token, const Frame& payload,
                    Seconds timeout) {
  Frame frame{std::string(protocol), token};
  frame.insert(frame.end(), payload.begin(), payload.end());
  return send_bytes(socket, encode_frame(frame), timeout);
}

Listener::Listener(os::Descriptor socket, std::string token)
    : socket_(std::move(socket)), token_(std::move(token)) {}

std::optional<Listener::Client> Listener::read_handshakes() {
  for (auto client = pending_.begin(); client != pending_.end();) {
    const std::optional<Frame> frame = client->reader.read(client->socket);
    if (!frame && !client->reader.broken()) {
      ++client;
      continue;
    }
    os::Descriptor socket = std::move(client->socket);
    client = pending_.erase(client);
    if (frame && frame->size() > 2 && frame->front() == protocol &&
        constant_time_equal((*frame)[1], token_))
      return Client{std::move(socket), {frame->begin() + 2, frame->end()}};
    ++rejected_;
  }
  return std::nullopt;
}

bool Listener::accept_pending() {
  os::Descriptor socket(accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!socket.is_open()) {
    if (errno == EMFILE || errno == ENFILE)
      throw RunError("cannot accept a connection: {}; raise `ulimit -n`", os::system_error_text());
    return false;
  }
  if (pending_.size() == max_pending_clients) {
    pending_.pop_front();
    ++rejected_;
  }
  pending_.push_back({std::move(socket), FrameReader(max_handshake_bytes)});
  return true;
}

std::optional<Listener::Client> Listener::accept_client(Seconds timeout) {
  for (const auto deadline = deadline_after(timeout); Clock::now() < deadline;) {
    if (std::optional<Client> client = read_handshakes()) return client;
    if (accept_pending()) continue;
    std::vector<pollfd> watched{{socket_.get(), POLLIN, 0}};
    for (const PendingClient& client : pending_)
      watched.push_back({client.socket.get(), POLLIN, 0});
    poll(watched.data(), watched.size(), 20);
  }
  return std::nullopt;
}

}  // namespace collsim::real
