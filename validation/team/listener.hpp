// The token handshake that starts every connection between ranks, and the listener that checks it.
#pragma once

#include <deque>

#include "validation/team/frames.hpp"

namespace collsim::real {

inline constexpr std::size_t max_token_bytes = 256;

/// Sends a connection's first frame: the protocol's name, the job's token, and then `payload`,
/// which identifies the sender. Returns false if the peer has gone or `timeout` passes.
bool send_handshake(const os::Descriptor& socket, const std::string& token, const Frame& payload,
                    Seconds timeout);

/// A listening socket that drops every client whose handshake lacks the job's token. A silent
/// client does not block the others.
class Listener {
 public:
  struct Client {
    os::Descriptor socket;
    Frame payload;
  };

  Listener(os::Descriptor socket, std::string token);

  Address address() const { return Address::of(socket_); }
  /// Returns the next client that has the token, or nothing if `timeout` passes first.
  std::optional<Client> accept_client(Seconds timeout);
  /// The number of clients that were dropped.
  int rejected() const { return rejected_; }

 private:
  struct PendingClient {
    os::Descriptor socket;
    FrameReader reader;
  };

  /// Reads from the pending clients, and returns the first whose handshake is complete and valid.
  std::optional<Client> read_handshakes();
  /// Adds a pending client. Returns false if no connection was waiting.
  bool accept_pending();

  os::Descriptor socket_;
  std::string token_;
  std::deque<PendingClient> pending_;
  int rejected_ = 0;
};

}  // namespace collsim::real
