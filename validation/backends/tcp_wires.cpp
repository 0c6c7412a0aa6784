#include "validation/backends/tcp_wires.hpp"

#include <algorithm>

#include "algorithms/interpreter.hpp"
#include "base/error.hpp"

namespace collsim::real {

void TcpWires::add(TcpStream stream, const std::vector<ConnectionId>& connections) {
  for (const ConnectionId connection : connections) ends_[connection.value] = {lines_.size()};
  watched_.push_back({stream.socket().get(), POLLIN, 0});
  lines_.push_back({std::move(stream)});
}

TcpWires::End& TcpWires::end_of(ConnectionId connection) {
  const auto found = ends_.find(connection.value);
  if (found == ends_.end())
    throw RunError("a peer named connection {}, which is not this rank's", connection.value);
  return found->second;
}

void TcpWires::repay(Line& line) {
  for (const ConnectionId connection : line.owing) {
    End& end = end_of(connection);
    line.stream.queue_credits(connection, end.owed);
    end.unreturned -= std::exchange(end.owed, 0);
  }
  line.owing.clear();
}

// A credit costs a packet if it goes alone. So it waits for data to ride with, unless the sender
// may be out of slots, or soon will be.
void TcpWires::repay_if_needed(const End& end) {
  if (end.owed >= slices_per_batch || (end.owed > 0 && end.unreturned == connection_slots))
    repay(lines_[end.line]);
}

void TcpWires::send(ConnectionId connection, MemorySpans message) {
  Line& line = lines_[end_of(connection).line];
  repay(line);
  line.stream.queue_message(connection, std::move(message));
}

void TcpWires::free_slot(ConnectionId connection) {
  End& end = end_of(connection);
  if (end.owed++ == 0) lines_[end.line].owing.push_back(connection);
  repay_if_needed(end);
}

MemorySpans TcpWires::incoming(ConnectionId connection, std::size_t bytes) {
  End& end = end_of(connection);
  ++end.unreturned;
  repay_if_needed(end);
  return listener_->incoming(connection, bytes);
}

void TcpWires::freed(ConnectionId connection) {
  end_of(connection);
  listener_->freed(connection);
}

bool TcpWires::write_all() {
  bool moved = false;
  for (Line& line : lines_) {
    if (line.full || !line.stream.has_output()) continue;
    line.full = !line.stream.write(*this);
    moved = moved || !line.full;
  }
  return moved;
}

bool TcpWires::progress(Wires::Listener& listener, bool may_sleep) {
  constexpr int sleep_milliseconds = 20;
  listener_ = &listener;
  bool moved = write_all();
  for (std::size_t i = 0; i < lines_.size(); ++i)
    watched_[i].events = lines_[i].full ? POLLIN | POLLOUT : POLLIN;
  if (poll(watched_.data(), watched_.size(), may_sleep && !moved ? sleep_milliseconds : 0) <= 0)
    return moved;
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    const int events = watched_[i].revents;
    if ((events & POLLOUT) != 0) lines_[i].full = false;
    if ((events & ~POLLOUT) != 0) moved = lines_[i].stream.read(*this) || moved;
  }
  return write_all() || moved;
}

bool TcpWires::flushed() const {
  return std::ranges::none_of(lines_, [](const Line& line) { return line.stream.has_output(); });
}

}  // namespace collsim::real
