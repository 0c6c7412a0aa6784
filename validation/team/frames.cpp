// A frame is its length and then its strings, each after its own length. Lengths take four bytes.
#include "validation/team/frames.hpp"

#include <poll.h>

#include <cstring>

namespace collsim::real {
namespace {

using Length = std::uint32_t;

void append_with_length(std::string& bytes, std::string_view text) {
  const auto length = static_cast<Length>(text.size());
  bytes.append(reinterpret_cast<const char*>(&length), sizeof length);
  bytes += text;
}

std::size_t length_at(std::string_view bytes) {
  Length length = 0;
  std::memcpy(&length, bytes.data(),
              sizeof length);  // NOLINT(bugprone-suspicious-stringview-data-usage)
  return length;
}

std::optional<Frame> decode_frame(std::string_view body) {
  Frame frame;
  while (!body.empty()) {
    if (body.size() < sizeof(Length) || body.size() - sizeof(Length) < length_at(body))
      return std::nullopt;
    frame.emplace_back(body.substr(sizeof(Length), length_at(body)));
    body.remove_prefix(sizeof(Length) + frame.back().size());
  }
  return frame.empty() ? std::nullopt : std::optional(frame);
}

}  // namespace

std::string encode_frame(const Frame& frame) {
  std::string body;
  for (const std::string& text : frame) append_with_length(body, text);
  std::string bytes;
  append_with_length(bytes, body);
  return bytes;
}

bool send_bytes(const os::Descriptor& socket, std::string_view bytes, Seconds timeout) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes.remove_prefix(sent);
    } else if (!os::should_retry() || !wait_for(socket, POLLOUT, timeout)) {
      return false;
    }
  }
  return true;
}

bool FrameReader::fill(const os::Descriptor& socket, std::size_t bytes) {
  while (!broken_ && buffer_.size() < bytes) {
    const std::size_t had = buffer_.size();
    // The buffer grows as data arrives, so a false length takes no memory.
    buffer_.resize(std::min(bytes, had + 65'536));
    const ssize_t got = recv(socket.get(), &buffer_[had], buffer_.size() - had, 0);
    const bool should_retry = got < 0 && os::should_retry();
    buffer_.resize(had + std::max<ssize_t>(got, 0));
    if (should_retry) return false;
    broken_ = got <= 0;
  }
  return !broken_;
}

std::optional<Frame> FrameReader::read(const os::Descriptor& socket) {
  if (!fill(socket, sizeof(Length))) return std::nullopt;
  broken_ = length_at(buffer_) > max_bytes_;
  if (!fill(socket, sizeof(Length) + length_at(buffer_))) return std::nullopt;
  std::optional<Frame> frame = decode_frame(std::string_view(buffer_).substr(sizeof(Length)));
  buffer_.clear();
  broken_ = !frame;
  return frame;
}

}  // namespace collsim::real
