#include "sim/sweep/journal.hpp"

#include <fmt/format.h>

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.hpp"
#include "base/hashing.hpp"
#include "base/io/json.hpp"
#include "base/io/text_file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace collsim {
namespace {

[[noreturn]] void throw_io_error(std::string_view verb, const std::filesystem::path& path) {
  throw RunError("cannot {} \"{}\": {}", verb, path.string(), os::system_error_text());
}

constexpr std::size_t checksum_digits = 16;

std::vector<Json> records_in(int file, const std::filesystem::path& path) {
  std::string text;
  std::array<char, 16384> block{};
  while (const ssize_t count =
             pread(file, block.data(), block.size(), static_cast<off_t>(text.size()))) {
    if (count < 0 && errno != EINTR) throw_io_error("read", path);
    if (count > 0) text.append(block.data(), count);
    at_place(path.string(), [&] { limits::file_bytes.check(text.size()); });
  }
  return Journal::parse(text);
}

}  // namespace

std::string Journal::checksummed_line(const std::string& record) {
  return fmt::format("{:0{}x} {}", mix(0, record), checksum_digits, record);
}

// A line that was truncated by a kill, or damaged later, fails its checksum and is skipped.
std::vector<Json> Journal::parse(std::string_view text) {
  std::vector<Json> records;
  while (const auto whole = take_line(text)) {
    const std::string_view line = trim(*whole);
    const std::string record(line.substr(std::min(line.size(), checksum_digits + 1)));
    if (line != checksummed_line(record)) continue;
    try {
      records.push_back(parse_document(record));
    } catch (const InputError&) {
      continue;  // collsim did not write this line
    }
  }
  return records;
}

// Uses POSIX locks, because they work across hosts on NFS and forked simulations do not inherit
// them.
Journal::Journal(std::filesystem::path path, bool wait)
    : path_(std::move(path)),
      file_(open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (!file_.is_open()) throw_io_error("write", path_);
  while (lockf(file_.get(), wait ? F_LOCK : F_TLOCK, 0) != 0) {
    if (errno == EINTR) continue;
    has_lock_ = errno != EACCES && errno != EAGAIN;
    break;
  }
}

std::vector<Json> Journal::records() const {
  return records_in(file_.get(), path_);
}

void Journal::append(const Json& record) const {
  // The leading newline ends any truncated line before this record.
  const std::string text = "\n" + checksummed_line(json_text(record)) + "\n";
  if (!os::write_all(file_.get(), text)) throw_io_error("write", path_);
}

std::vector<Json> Journal::read_unlocked(const std::filesystem::path& path) {
  const os::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open() && errno == ENOENT) return {};
  if (!file.is_open()) throw_io_error("read", path);
  return records_in(file.get(), path);
}

}  // namespace collsim
