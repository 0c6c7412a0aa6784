// The file of a file:// rendezvous, in which rank 0 publishes its address and the job's token.
#pragma once

#include <filesystem>
#include <istream>

#include "validation/team/socket.hpp"

namespace collsim::real {

struct RendezvousRecord {
  Address address;
  std::string token;
};

std::string rendezvous_record_text(const RendezvousRecord& record);
/// Returns nothing if the text is not a record. Throws an InputError if its address is damaged.
std::optional<RendezvousRecord> parse_rendezvous_record(std::istream& text);

/// Owns the file while the ranks join, and then removes it. Only this user can read the file.
class RendezvousFile {
 public:
  /// Throws an InputError if `path` cannot be written, or holds anything but an old record.
  RendezvousFile(std::filesystem::path path, const RendezvousRecord& record);
  RendezvousFile(const RendezvousFile&) = delete;
  RendezvousFile& operator=(const RendezvousFile&) = delete;
  ~RendezvousFile();

 private:
  std::filesystem::path path_;
};

/// Returns nothing unless the file exists, belongs to this user, and holds a record.
std::optional<RendezvousRecord> read_rendezvous_file(const std::filesystem::path& path);

}  // namespace collsim::real
