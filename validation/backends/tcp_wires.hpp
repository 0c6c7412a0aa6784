#pragma once

#include <poll.h>

#include <unordered_map>

#include "validation/backends/tcp_stream.hpp"

namespace collsim::real {

class TcpWires final : public Wires, private Wires::Listener {
 public:
  /// Gives a stream the connections that it is to carry, in either direction.
  void add(TcpStream stream, const std::vector<ConnectionId>& connections);

  void send(ConnectionId connection, MemorySpans message) override;
  void free_slot(ConnectionId connection) override;
  bool progress(Wires::Listener& listener, bool may_sleep) override;
  bool flushed() const override;

 private:
  struct Line {
    TcpStream stream;
    bool full = false;                  ///< the socket took no more at the last try
    std::vector<ConnectionId> owing{};  ///< those with credits to send
  };
  struct End {
    std::size_t line;
    int unreturned = 0;  ///< messages that have come, and whose credits have not gone back
    int owed = 0;        ///< those of them that are used up
  };

  End& end_of(ConnectionId connection);
  void repay(Line& line);
  void repay_if_needed(const End& end);
  bool write_all();

  MemorySpans incoming(ConnectionId connection, std::size_t bytes) override;
  void received(ConnectionId connection) override { listener_->received(connection); }
  void sent(ConnectionId connection) override { listener_->sent(connection); }
  void freed(ConnectionId connection) override;

  std::deque<Line> lines_;
  std::vector<pollfd> watched_;
  std::unordered_map<int, End> ends_;
  Wires::Listener* listener_ = nullptr;
};

}  // namespace collsim::real
