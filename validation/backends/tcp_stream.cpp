#include "validation/backends/tcp_stream.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <cstring>

#include "validation/team/heartbeat.hpp"

namespace collsim::real {
namespace {

using Iovecs = boost::container::static_vector<iovec, 64>;

/// Appends the part of `span` after its first `skip` bytes, and subtracts the bytes skipped from
/// `skip`. Returns false if `iovecs` is full.
bool append_iovecs(Iovecs& iovecs, std::span<std::byte> span, std::size_t& skip) {
  if (skip >= span.size()) {
    skip -= span.size();
    return true;
  }
  if (iovecs.size() == Iovecs::capacity()) return false;
  iovecs.push_back({span.data() + skip, span.size() - skip});
  skip = 0;
  return true;
}

bool append_iovecs(Iovecs& iovecs, const MemorySpans& spans, std::size_t& skip) {
  return std::ranges::all_of(
      spans, [&](std::span<std::byte> span) { return append_iovecs(iovecs, span, skip); });
}

msghdr message_of(Iovecs& iovecs) {
  msghdr message{};
  message.msg_iov = iovecs.data();
  message.msg_iovlen = iovecs.size();
  return message;
}

/// Copies `bytes` into `spans`, starting `skip` bytes in.
void scatter(std::span<const std::byte> bytes, const MemorySpans& spans, std::size_t skip) {
  for (const std::span<std::byte> span : spans) {
    const std::size_t start = std::min(skip, span.size());
    const std::size_t count = std::min(span.size() - start, bytes.size());
    std::memcpy(span.data() + start, bytes.data(), count);
    skip -= start;
    bytes = bytes.subspan(count);
    if (bytes.empty()) return;
  }
}

}  // namespace

void TcpStream::queue_message(ConnectionId connection, MemorySpans message) {
  const std::size_t bytes = total_bytes(message);
  output_.push_back({{connection, 0, bytes}, std::move(message)});
}

void TcpStream::queue_credits(ConnectionId connection, int credits) {
  output_.push_back({{connection, credits, 0}, {}});
}

std::size_t TcpStream::bytes_moved(ssize_t result) const {
  if (result > 0) return result;
  if (result < 0 && os::should_retry()) return 0;
  const std::string cause = result == 0 ? "it was closed" : os::system_error_text();
  throw PeerLost("the connection to rank {} was lost: {}", peer_, cause);
}

bool TcpStream::write(Endpoints::EventHandler& handler) {
  Iovecs iovecs;
  for (Output& output : output_) {
    std::size_t skip = output.written;
    if (!append_iovecs(iovecs, std::as_writable_bytes(std::span(&output.header, 1)), skip) ||
        !append_iovecs(iovecs, output.message, skip)) {
      break;
    }
  }
  const msghdr message = message_of(iovecs);
  const std::size_t written = bytes_moved(sendmsg(socket_.get(), &message, MSG_NOSIGNAL));
  for (std::size_t left = written; left > 0;) {
    Output& output = output_.front();
    const Header header = output.header;
    const std::size_t count = std::min(left, sizeof header + header.bytes - output.written);
    left -= count;
    output.written += count;
    if (output.written < sizeof header + header.bytes) break;
    output_.pop_front();
    if (header.credits == 0) handler.sent(header.connection);
  }
  return written > 0;
}

bool TcpStream::read(Endpoints::EventHandler& handler) {
  Iovecs iovecs;
  std::size_t skip = filled_;
  if (!receiving_.valid() || append_iovecs(iovecs, target_, skip)) {
    skip = read_ahead_bytes_;
    append_iovecs(iovecs, std::span(read_ahead_), skip);
  }
  msghdr message = message_of(iovecs);
  const std::size_t got = bytes_moved(recvmsg(socket_.get(), &message, 0));
  const std::size_t placed = receiving_.valid() ? std::min(got, target_bytes_ - filled_) : 0;
  filled_ += placed;
  read_ahead_bytes_ += got - placed;
  if (got > 0) parse_read_ahead(handler);
  return got > 0;
}

void TcpStream::parse_read_ahead(Endpoints::EventHandler& handler) {
  std::span<const std::byte> rest(read_ahead_.data(), read_ahead_bytes_);
  while (true) {
    if (receiving_.valid()) {
      const std::size_t count = std::min(rest.size(), target_bytes_ - filled_);
      scatter(rest.first(count), target_, filled_);
      rest = rest.subspan(count);
      filled_ += count;
      if (filled_ < target_bytes_) break;
      handler.received(std::exchange(receiving_, {}));
    }
    Header header;
    if (rest.size() < sizeof header) break;
    std::memcpy(static_cast<void*>(&header), rest.data(), sizeof header);
    rest = rest.subspan(sizeof header);
    for (int credit = 0; credit < header.credits; ++credit) handler.freed(header.connection);
    if (header.credits > 0) continue;
    target_ = handler.incoming(header.connection, header.bytes);
    receiving_ = header.connection;
    target_bytes_ = header.bytes;
    filled_ = 0;
  }
  std::memmove(read_ahead_.data(), rest.data(), rest.size());
  read_ahead_bytes_ = rest.size();
}

}  // namespace collsim::real
