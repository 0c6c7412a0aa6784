#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"

namespace collsim::cli {

/// Writes to standard output. A RunError if that fails.
void print(std::string_view text);
/// Writes to standard error.
void tell(std::string_view text);

/// A file that is replaced whole or not at all. "-" is standard output.
class OutputFile {
 public:
  /// An InputError, before any work is done, if it cannot be written or is one of the `inputs`.
  OutputFile(const std::string& path, const std::vector<std::string>& inputs);

  bool is_standard_output() const { return name_ == "-"; }
  bool is_same_file(const OutputFile& other) const;
  void write(std::string_view text) const;

 private:
  std::string name_;
  std::filesystem::path target_;  // with symbolic links followed
  bool is_stream_ = false;        // a pipe or a device, which is written to and not replaced
};

Flag json_flag();

/// Where a command's table and its report go.
class Outputs {
 public:
  Outputs(const Arguments& arguments, const std::vector<std::string>& flags,
          const std::vector<std::string>& inputs);

  bool includes(const OutputFile& file) const;
  /// The table is left out if the report takes standard output.
  void emit(const std::string& table, const std::function<std::string()>& report) const;

 private:
  std::vector<OutputFile> files_;
  Arguments::Values recorded_;
};

}  // namespace collsim::cli
