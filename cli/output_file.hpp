// A file that a command writes.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace collsim::cli {

/// A regular file is replaced atomically: whole or not at all. The path "-" is standard output.
class OutputFile {
 public:
  /// Throws InputError if `path` cannot be written or is one of the `inputs`, so that a command can
  /// fail before it does any work.
  OutputFile(const std::string& path, const std::vector<std::string>& inputs);

  bool is_standard_output() const { return name_ == "-"; }
  /// True for standard output, a pipe or a device, where a write may wait for the reader.
  bool may_block() const { return is_standard_output() || is_stream_; }
  bool is_same_file(const OutputFile& other) const;
  void write(std::string_view text) const;

 private:
  std::string name_;
  std::filesystem::path target_;  // with symbolic links followed
  bool is_stream_ = false;        // a pipe or a device, which is written to and not replaced
};

}  // namespace collsim::cli
