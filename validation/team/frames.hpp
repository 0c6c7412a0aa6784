// Control messages between ranks: everything but a collective's data. A frame is a list of strings.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "validation/team/socket.hpp"

namespace collsim::real {

using Frame = std::vector<std::string>;

std::string encode_frame(const Frame& frame);
/// Sends all of `bytes`. Returns false if the peer has gone, or takes nothing for `timeout`.
bool send_bytes(const os::Descriptor& socket, std::string_view bytes, Seconds timeout);

class FrameReader {
 public:
  /// A frame over `max_bytes` breaks the stream, so that an unknown client cannot use up memory.
  explicit FrameReader(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  /// Returns the next frame, if all of it has arrived. Never blocks, or reads past that frame.
  std::optional<Frame> read(const os::Descriptor& socket);
  /// True if the peer has closed its end, or has sent something that is not a frame.
  bool broken() const { return broken_; }

 private:
  /// Reads until the buffer holds `bytes`. Returns false if it holds fewer, or the stream is
  /// broken.
  bool fill(const os::Descriptor& socket, std::size_t bytes);

  std::size_t max_bytes_;
  std::string buffer_;
  bool broken_ = false;
};

}  // namespace collsim::real
