#include "validation/backends/tcp_endpoints.hpp"

#include <algorithm>

#include "algorithms/interpreter.hpp"
#include "base/error.hpp"

namespace collsim::real {

void TcpEndpoints::add(TcpStream stream, const std::vector<ConnectionId>& connections) {
  for (const ConnectionId connection : connections)
    connections_[connection.value] = {streams_.size()};
  watched_.push_back({stream.socket().get(), POLLIN, 0});
  streams_.push_back({std::move(stream)});
}

TcpEndpoints::ConnectionState& TcpEndpoints::state_of(ConnectionId connection) {
  const auto found = connections_.find(connection.value);
  if (found == connections_.end())
    throw RunError("a peer named connection {}, which is not this rank's", connection.value);
  return found->second;
}

void TcpEndpoints::queue_credits(StreamState& stream_state) {
  for (const ConnectionId connection : stream_state.credits_pending) {
    ConnectionState& state = state_of(connection);
    stream_state.stream.queue_credits(connection, state.consumed);
    state.slots_in_use -= std::exchange(state.consumed, 0);
  }
  stream_state.credits_pending.clear();
}

// A credit sent alone costs a packet. Credits are therefore piggybacked on data, unless the sender
// may be out of slots, or soon will be.
void TcpEndpoints::queue_credits_if_urgent(const ConnectionState& state) {
  if (state.consumed >= slices_per_batch ||
      (state.consumed > 0 && state.slots_in_use == connection_slots))
    queue_credits(streams_[state.stream_index]);
}

void TcpEndpoints::send(ConnectionId connection, MemorySpans message) {
  StreamState& stream_state = streams_[state_of(connection).stream_index];
  queue_credits(stream_state);
  stream_state.stream.queue_message(connection, std::move(message));
}

void TcpEndpoints::free_slot(ConnectionId connection) {
  ConnectionState& state = state_of(connection);
  if (state.consumed++ == 0) streams_[state.stream_index].credits_pending.push_back(connection);
  queue_credits_if_urgent(state);
}

MemorySpans TcpEndpoints::incoming(ConnectionId connection, std::size_t bytes) {
  ConnectionState& state = state_of(connection);
  ++state.slots_in_use;
  queue_credits_if_urgent(state);
  return handler_->incoming(connection, bytes);
}

void TcpEndpoints::freed(ConnectionId connection) {
  state_of(connection);
  handler_->freed(connection);
}

bool TcpEndpoints::write_all() {
  bool moved = false;
  for (StreamState& stream_state : streams_) {
    if (stream_state.blocked || !stream_state.stream.has_output()) continue;
    stream_state.blocked = !stream_state.stream.write(*this);
    moved = moved || !stream_state.blocked;
  }
  return moved;
}

bool TcpEndpoints::progress(Endpoints::EventHandler& handler, bool may_sleep) {
  constexpr int sleep_milliseconds = 20;
  handler_ = &handler;
  bool moved = write_all();
  for (std::size_t i = 0; i < streams_.size(); ++i)
    watched_[i].events = streams_[i].blocked ? POLLIN | POLLOUT : POLLIN;
  if (poll(watched_.data(), watched_.size(), may_sleep && !moved ? sleep_milliseconds : 0) <= 0)
    return moved;
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    const int events = watched_[i].revents;
    if ((events & POLLOUT) != 0) streams_[i].blocked = false;
    if ((events & ~POLLOUT) != 0) moved = streams_[i].stream.read(*this) || moved;
  }
  return write_all() || moved;
}

bool TcpEndpoints::flushed() const {
  return std::ranges::none_of(
      streams_, [](const StreamState& stream_state) { return stream_state.stream.has_output(); });
}

}  // namespace collsim::real
