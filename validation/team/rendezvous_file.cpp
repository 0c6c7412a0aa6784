#include "validation/team/rendezvous_file.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <fstream>
#include <iomanip>

#include "base/error.hpp"
#include "base/os/interruption.hpp"

namespace collsim::real {
namespace {

constexpr std::string_view record_prefix = "collsim-rendezvous";

}  // namespace

std::string rendezvous_record_text(const RendezvousRecord& record) {
  return fmt::format("{} {} {}\n", record_prefix, record.address.text(), record.token);
}

std::optional<RendezvousRecord> parse_rendezvous_record(std::istream& text) {
  std::string first;
  std::string address;
  std::string token;
  text >> std::setw(64) >> first >> std::setw(128) >> address >> std::setw(128) >> token;
  if (first != record_prefix || token.empty()) return std::nullopt;
  return RendezvousRecord{Address::parse_numeric(address), token};
}

RendezvousFile::RendezvousFile(std::filesystem::path path, const RendezvousRecord& record)
    : path_(std::move(path)) {
  if (struct stat status{}; stat(path_.c_str(), &status) == 0 &&
                            (!S_ISREG(status.st_mode) || status.st_size > 0) &&
                            !read_rendezvous_file(path_)) {
    throw InputError("--rendezvous: {} exists and would be lost; name a new file", path_.string());
  }
  const std::string text = rendezvous_record_text(record);
  const os::InterruptionGuard uninterrupted;
  std::string temporary = path_.string() + ".XXXXXX";
  const os::Descriptor file(mkstemp(temporary.data()));
  const bool written = file.is_open() &&
                       write(file.get(), text.data(), text.size()) == std::ssize(text) &&
                       fsync(file.get()) == 0 && rename(temporary.c_str(), path_.c_str()) == 0;
  if (!written) {
    const std::string cause = os::system_error_text();
    if (file.is_open()) unlink(temporary.c_str());
    throw InputError("--rendezvous: cannot write {}: {}", path_.string(), cause);
  }
  os::remove_if_interrupted(path_.string());
}

RendezvousFile::~RendezvousFile() {
  unlink(path_.c_str());
  os::remove_if_interrupted("");
}

std::optional<RendezvousRecord> read_rendezvous_file(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid())
    return std::nullopt;
  std::ifstream file(path);
  return at_place(path.string(), [&] { return parse_rendezvous_record(file); });
}

}  // namespace collsim::real
