// The wire format of the tcp back end: a header, followed by a message unless it returns credits.
#pragma once

#include <array>
#include <deque>
#include <vector>

#include "base/os/descriptor.hpp"
#include "validation/backends/endpoints.hpp"

namespace collsim::real {

/// A socket that carries the messages and the credits of any number of connections. Data goes
/// straight between the socket and the memory that it is given.
class TcpStream {
 public:
  TcpStream(os::Descriptor socket, int peer) : socket_(std::move(socket)), peer_(peer) {}

  const os::Descriptor& socket() const { return socket_; }
  void queue_message(ConnectionId connection, MemorySpans message);
  void queue_credits(ConnectionId connection, int credits);
  bool has_output() const { return !output_.empty(); }

  // `write` and `read` each make one system call, and return true if any bytes moved.
  bool write(Endpoints::EventHandler& handler);
  bool read(Endpoints::EventHandler& handler);

 private:
  struct Header {
    ConnectionId connection;
    std::int32_t credits = 0;  ///< if positive, no message follows
    std::uint64_t bytes = 0;
  };
  struct Output {
    Header header;
    MemorySpans message;
    std::size_t written = 0;  ///< bytes sent so far, header included
  };

  /// Returns the bytes that a system call moved. Throws PeerLost if the connection has ended.
  std::size_t bytes_moved(ssize_t result) const;
  void parse_read_ahead(Endpoints::EventHandler& handler);

  os::Descriptor socket_;
  int peer_;
  std::deque<Output> output_;

  // Bytes read past the current message, so that small messages and headers take one system call.
  std::vector<std::byte> read_ahead_ = std::vector<std::byte>(8192);
  std::size_t read_ahead_bytes_ = 0;
  ConnectionId receiving_;
  MemorySpans target_;
  std::size_t target_bytes_ = 0;
  std::size_t filled_ = 0;
};

}  // namespace collsim::real
