// Messages between ranks, other than a collective's data. Each is a list of strings.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "validation/team/socket.hpp"

namespace collsim::real {

using Frame = std::vector<std::string>;

std::string encode_frame(const Frame& frame);
/// False if the peer has gone, or does not take it in time.
bool send_bytes(const os::Descriptor& socket, std::string_view bytes, Seconds patience);

class FrameReader {
 public:
  /// A longer frame breaks the stream, so that a stranger cannot use up memory.
  explicit FrameReader(std::size_t most_bytes) : most_bytes_(most_bytes) {}

  /// The next frame, if all of it has come. It reads nothing past that frame, and never blocks.
  std::optional<Frame> read(const os::Descriptor& socket);
  /// The peer has closed its end, or has sent something that is no frame.
  bool broken() const { return broken_; }

 private:
  bool fill(const os::Descriptor& socket, std::size_t bytes);

  std::size_t most_bytes_;
  std::string buffer_;
  bool broken_ = false;
};

}  // namespace collsim::real
