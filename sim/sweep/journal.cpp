#include "sim/sweep/journal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.hpp"
#include "base/hashing.hpp"
#include "base/io/text_file.hpp"
#include "base/limits.hpp"
#include "base/os/descriptor.hpp"
#include "base/text.hpp"

namespace collsim {
namespace {

[[noreturn]] void cannot(std::string_view verb, const std::filesystem::path& path) {
  throw RunError("cannot {} \"{}\": {}", verb, path.string(), os::system_error_text());
}

constexpr std::size_t checksum_digits = 16;

std::vector<Json> records_in(int file, const std::filesystem::path& path) {
  std::string text;
  std::array<char, 16384> block{};
  while (const ssize_t count =
             pread(file, block.data(), block.size(), static_cast<off_t>(text.size()))) {
    if (count < 0 && errno != EINTR) cannot("read", path);
    if (count > 0) text.append(block.data(), count);
    at_place(path.string(), [&] { limits::file_bytes.check(text.size()); });
  }
  return Journal::parse(text);
}

}  // namespace

std::string Journal::line_of(const std::string& record) {
  return fmt::format("{:0{}x} {}", mix(0, record), checksum_digits, record);
}

// A line that a kill cut short, or that was damaged since, fails its checksum and is passed over.
std::vector<Json> Journal::parse(std::string_view text) {
  std::vector<Json> records;
  while (const auto whole = take_line(text)) {
    const std::string_view line = trim(*whole);
    const std::string record(line.substr(std::min(line.size(), checksum_digits + 1)));
    if (line != line_of(record)) continue;
    try {
      records.push_back(parse_document(record));
    } catch (const InputError&) {
      continue;  // we never wrote it
    }
  }
  return records;
}

// POSIX locks, which NFS carries between hosts and which forked simulations do not inherit.
Journal::Journal(std::filesystem::path path, bool wait)
    : path_(std::move(path)),
      file_(open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (file_ < 0) cannot("write", path_);
  while (lockf(file_, wait ? F_LOCK : F_TLOCK, 0) != 0) {
    if (errno == EINTR) continue;
    held_ = errno != EACCES && errno != EAGAIN;
    break;
  }
}

Journal::~Journal() {
  close(file_);
}

std::vector<Json> Journal::records() const {
  return records_in(file_, path_);
}

void Journal::append(const Json& record) const {
  // The first line break ends whatever was cut short before.
  const std::string text =
      "\n" + line_of(record.dump(-1, ' ', false, Json::error_handler_t::replace)) + "\n";
  if (!os::write_all(file_, text)) cannot("write", path_);
}

std::vector<Json> Journal::peek(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0 && errno == ENOENT) return {};
  if (file < 0) cannot("read", path);
  std::vector<Json> records = records_in(file, path);
  close(file);
  return records;
}

}  // namespace collsim
