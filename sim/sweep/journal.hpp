#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "base/io/json_reader.hpp"

namespace collsim {

/// A file of JSON records, one to a line, that only grows. One process at a time holds it, on any
/// host that shares the folder, and lets go even if it is killed.
class Journal {
 public:
  /// Waits for the file if `wait`. Otherwise see `held`.
  Journal(std::filesystem::path path, bool wait);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  /// False if another process has it. Where the file system has no locks, all processes hold it.
  bool held() const { return held_; }
  std::vector<Json> records() const;
  void append(const Json& record) const;

  /// The records of a file that this process does not hold; none if it is not there.
  static std::vector<Json> peek(const std::filesystem::path& path);
  /// The sound records in a file's text.
  static std::vector<Json> parse(std::string_view text);
  /// A record's JSON after its checksum.
  static std::string line_of(const std::string& record);

 private:
  std::filesystem::path path_;
  int file_;
  bool held_ = true;
};

}  // namespace collsim
