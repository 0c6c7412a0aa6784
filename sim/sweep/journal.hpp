// The crash-safe files in which a sweep saves its work.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "base/io/json_reader.hpp"
#include "base/os/descriptor.hpp"

namespace collsim {

/// An append-only file of checksummed JSON records, one per line. One process at a time holds its
/// lock, among all hosts that share the folder. The lock is released even if the process is killed.
class Journal {
 public:
  /// Opens and locks the file. Waits for the lock if `wait` is true; otherwise check `has_lock`.
  Journal(std::filesystem::path path, bool wait);

  /// False if another process has the lock. Always true if the file system has no locks.
  bool has_lock() const { return has_lock_; }
  std::vector<Json> records() const;
  void append(const Json& record) const;

  /// Reads a journal that this process has not locked. Returns no records if the file is missing.
  static std::vector<Json> read_unlocked(const std::filesystem::path& path);
  /// The valid records in a journal's text.
  static std::vector<Json> parse(std::string_view text);
  /// The line that stores a record: its checksum, and then its JSON.
  static std::string checksummed_line(const std::string& record);

 private:
  std::filesystem::path path_;
  os::Descriptor file_;
  bool has_lock_ = true;
};

}  // namespace collsim
