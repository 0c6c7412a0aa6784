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
  /// Whether a reader must take what is written.
  bool may_block() const { return is_standard_output() || is_stream_; }
  bool is_same_file(const OutputFile& other) const;
  void write(std::string_view text) const;

 private:
  std::string name_;
  std::filesystem::path target_;  // with symbolic links followed
  bool is_stream_ = false;        // a pipe or a device, which is written to and not replaced
};

Flag json_flag();

/// A file that a command makes apart from its report, such as a profile.
struct Product {
  const OutputFile* file;  ///< null if it was not asked for
  std::function<std::string()> text;
};

/// Where a command's table and its report go.
class Outputs {
 public:
  Outputs(const Arguments& arguments, const std::vector<std::string>& flags,
          const std::vector<std::string>& inputs);

  bool includes(const OutputFile& file) const;
  /// Writes the files, which Ctrl-C waits for, and then the table, unless one of them takes
  /// standard output. Each is tried even if another fails, and then this throws. A table that
  /// finds a full disk goes to standard error.
  void emit(const std::string& table, const std::function<std::string()>& report,
            std::vector<Product> products = {}) const;

 private:
  std::vector<OutputFile> files_;
  Arguments::Values recorded_;
};

}  // namespace collsim::cli
