// The file of a file:// rendezvous.
#pragma once

#include <filesystem>
#include <istream>

#include "validation/team/socket.hpp"

namespace collsim::real {

struct Invitation {
  Address address;
  std::string token;
};

std::string invitation_text(const Invitation& invitation);
/// Empty if the text is no invitation. An InputError if it is one with a damaged address.
std::optional<Invitation> parse_invitation(std::istream& text);

/// Exists while the ranks join, and only its owner can read it.
class MeetingFile {
 public:
  /// An InputError if `path` cannot be written, or holds anything but an old invitation.
  MeetingFile(std::filesystem::path path, const Invitation& invitation);
  MeetingFile(const MeetingFile&) = delete;
  MeetingFile& operator=(const MeetingFile&) = delete;
  ~MeetingFile();

 private:
  std::filesystem::path path_;
};

/// Empty unless the file is there, is this user's, and holds an invitation.
std::optional<Invitation> read_invitation(const std::filesystem::path& path);

}  // namespace collsim::real
