#include "cli/output.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <exception>

#include "base/error.hpp"
#include "base/os/descriptor.hpp"
#include "base/os/interruption.hpp"
#include "cli/recorded_inputs.hpp"

namespace collsim::cli {
namespace {

namespace fs = std::filesystem;

using os::system_error_text;
using os::write_all;

/// The reader has left, as `head` does once it has all that it wants.
class ClosedPipe : public RunError {
  using RunError::RunError;
};

/// A new file beside `target`, which is removed unless it takes the target's place. Signals wait
/// while it exists, so that Ctrl-C cannot leave it behind.
class Draft {
 public:
  explicit Draft(const fs::path& target)
      : target_(target),
        path_((target.parent_path() / ".collsim-XXXXXX").string()),
        file_(mkstemp(path_.data())) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (file_ >= 0) {
      close(file_);
      unlink(path_.c_str());
    }
  }

  bool is_open() const { return file_ >= 0; }

  bool publish(std::string_view text) const {
    const mode_t mask = umask(0);
    umask(mask);
    struct stat old{};
    const mode_t mode = stat(target_.c_str(), &old) == 0 ? old.st_mode & 0777U : 0666U & ~mask;
    fchmod(file_, mode);  // some file systems have no modes
    return write_all(file_, text) && fsync(file_) == 0 &&
           rename(path_.c_str(), target_.c_str()) == 0;
  }

 private:
  os::Uninterrupted whole_;
  fs::path target_;
  std::string path_;
  int file_;
};

}  // namespace

void print(std::string_view text) {
  if (write_all(STDOUT_FILENO, text)) return;
  if (errno == EPIPE)
    throw ClosedPipe("cannot write to standard output: {}", os::system_error_text());
  throw RunError("cannot write to standard output: {}", os::system_error_text());
}

void tell(std::string_view text) {
  write_all(STDERR_FILENO, text);
}

OutputFile::OutputFile(const std::string& path, const std::vector<std::string>& inputs)
    : name_(path == "/dev/stdout" ? "-" : path), target_(path) {
  if (is_standard_output()) return;
  const auto refuse = [&](const std::string& cause) {
    throw InputError("cannot write \"{}\": {}; choose another path", path, cause);
  };
  std::error_code error;
  const fs::file_status status = fs::status(target_, error);
  if (error && status.type() != fs::file_type::not_found) refuse(error.message());
  if (fs::is_directory(status) || !target_.has_filename()) refuse("it names no file");
  if (fs::exists(status) && access(path.c_str(), W_OK) != 0) refuse(os::system_error_text());
  is_stream_ = fs::exists(status) && !fs::is_regular_file(status);
  if (is_stream_) return;
  for (const std::string& input : inputs) {
    if (fs::equivalent(input, target_, error)) refuse("it is an input of this command");
  }
  while (fs::is_symlink(target_, error))
    target_ = target_.parent_path() / fs::read_symlink(target_);
  if (const Draft draft(target_); !draft.is_open()) refuse(os::system_error_text());
}

bool OutputFile::is_same_file(const OutputFile& other) const {
  if (is_standard_output() || other.is_standard_output()) return name_ == other.name_;
  return !is_stream_ && !other.is_stream_ &&
         fs::weakly_canonical(fs::absolute(target_)) ==
             fs::weakly_canonical(fs::absolute(other.target_));
}

void OutputFile::write(std::string_view text) const {
  const auto failure = [&] {
    return RunError("cannot write \"{}\": {}", name_, os::system_error_text());
  };
  if (is_standard_output()) {
    print(text);
  } else if (is_stream_) {
    const os::Descriptor file(open(name_.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file.is_open() || !write_all(file.get(), text)) throw failure();
  } else if (const Draft draft(target_); !draft.is_open() || !draft.publish(text)) {
    throw failure();
  }
}

Flag json_flag() {
  return {"json", 0, "FILE",
          "also write the report as JSON; - writes only that, to standard output"};
}

Outputs::Outputs(const Arguments& arguments, const std::vector<std::string>& flags,
                 const std::vector<std::string>& inputs)
    : recorded_(arguments.recorded) {
  for (const std::string& flag : flags) {
    if (!arguments.has(flag)) continue;
    files_.push_back(
        at_place("--" + flag, [&] { return OutputFile(arguments.one(flag), inputs); }));
  }
}

bool Outputs::includes(const OutputFile& file) const {
  return std::ranges::any_of(files_, [&](const OutputFile& own) { return own.is_same_file(file); });
}

void Outputs::emit(const std::string& table, const std::function<std::string()>& report,
                   std::vector<Product> products) const {
  for (const OutputFile& file : files_)
    products.push_back({&file, [&] { return with_inputs(report(), recorded_); }});
  std::erase_if(products, [](const Product& product) { return product.file == nullptr; });
  std::exception_ptr failure;
  const auto attempt = [&](const OutputFile& file, const std::function<std::string()>& text) {
    try {
      file.write(text());
      return true;
    } catch (const ClosedPipe&) {
      if (!failure) failure = std::current_exception();
      return true;
    } catch (const std::exception&) {
      failure = std::current_exception();
      return false;
    }
  };
  {
    const os::Uninterrupted together;
    for (const Product& product : products) {
      if (!product.file->may_block()) attempt(*product.file, product.text);
    }
  }
  std::function<std::string()> shown = [&] { return table; };
  for (const Product& product : products) {
    if (product.file->is_standard_output()) {
      shown = product.text;
    } else if (product.file->may_block()) {
      attempt(*product.file, product.text);
    }
  }
  if (!attempt(OutputFile("-", {}), shown)) tell(table);
  os::forget_finished();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace collsim::cli
