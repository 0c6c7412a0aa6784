#pragma once

#include <array>
#include <deque>
#include <vector>

#include "base/os/descriptor.hpp"
#include "validation/backends/wires.hpp"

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

  // Each makes one system call, and returns whether it moved anything.
  bool write(Wires::Listener& listener);
  bool read(Wires::Listener& listener);

 private:
  struct Header {
    ConnectionId connection;
    std::int32_t credits = 0;  ///< if it has any, no message follows
    std::uint64_t bytes = 0;
  };
  struct Output {
    Header header;
    MemorySpans message;
    std::size_t written = 0;  ///< of the header and the message
  };

  std::size_t outcome(ssize_t result) const;
  void parse(Wires::Listener& listener);

  os::Descriptor socket_;
  int peer_;
  std::deque<Output> output_;

  // What is read beyond the present message: small messages come with their headers in one call.
  std::vector<std::byte> ahead_ = std::vector<std::byte>(8192);
  std::size_t ahead_bytes_ = 0;
  ConnectionId receiving_;
  MemorySpans target_;
  std::size_t target_bytes_ = 0;
  std::size_t filled_ = 0;
};

}  // namespace collsim::real
