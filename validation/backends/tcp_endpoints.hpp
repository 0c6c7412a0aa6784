// Endpoints on TCP streams, with credit-based flow control for each connection.
#pragma once

#include <poll.h>

#include <unordered_map>

#include "validation/backends/tcp_stream.hpp"

namespace collsim::real {

class TcpEndpoints final : public Endpoints, private Endpoints::EventHandler {
 public:
  /// Adds a stream, with the connections that it carries in either direction.
  void add(TcpStream stream, const std::vector<ConnectionId>& connections);

  void send(ConnectionId connection, MemorySpans message) override;
  void free_slot(ConnectionId connection) override;
  bool progress(Endpoints::EventHandler& handler, bool may_sleep) override;
  bool flushed() const override;

 private:
  struct StreamState {
    TcpStream stream;
    bool blocked = false;                         ///< the last write would have blocked
    std::vector<ConnectionId> credits_pending{};  ///< connections that have credits to send
  };
  struct ConnectionState {
    std::size_t stream_index;
    int slots_in_use = 0;  ///< messages received whose credits have not been sent
    int consumed = 0;      ///< how many of those messages have been consumed
  };

  /// Throws a RunError if the connection is not one of this rank's.
  ConnectionState& state_of(ConnectionId connection);
  void queue_credits(StreamState& stream_state);
  void queue_credits_if_urgent(const ConnectionState& state);
  bool write_all();

  MemorySpans incoming(ConnectionId connection, std::size_t bytes) override;
  void received(ConnectionId connection) override { handler_->received(connection); }
  void sent(ConnectionId connection) override { handler_->sent(connection); }
  void freed(ConnectionId connection) override;

  std::deque<StreamState> streams_;
  std::vector<pollfd> watched_;
  std::unordered_map<int, ConnectionState> connections_;
  Endpoints::EventHandler* handler_ = nullptr;
};

}  // namespace collsim::real
