#include "validation/team/meeting_file.hpp"

#include <sys/stat.h>

#include <fstream>
#include <iomanip>

#include "base/error.hpp"
#include "base/os/interruption.hpp"

namespace collsim::real {
namespace {

constexpr std::string_view heading = "collsim-rendezvous";

}  // namespace

std::string invitation_text(const Invitation& invitation) {
  return fmt::format("{} {} {}\n", heading, invitation.address.text(), invitation.token);
}

std::optional<Invitation> parse_invitation(std::istream& text) {
  std::string first;
  std::string address;
  std::string token;
  text >> std::setw(64) >> first >> std::setw(128) >> address >> std::setw(128) >> token;
  if (first != heading || token.empty()) return std::nullopt;
  return Invitation{Address::parse_numeric(address), token};
}

MeetingFile::MeetingFile(std::filesystem::path path, const Invitation& invitation)
    : path_(std::move(path)) {
  if (struct stat status{}; stat(path_.c_str(), &status) == 0 &&
                            (!S_ISREG(status.st_mode) || status.st_size > 0) &&
                            !read_invitation(path_)) {
    throw InputError("--rendezvous: {} exists and would be lost; name a new file", path_.string());
  }
  const std::string text = invitation_text(invitation);
  const os::Uninterrupted whole;
  std::string draft = path_.string() + ".XXXXXX";
  const os::Descriptor file(mkstemp(draft.data()));
  const bool written = file.is_open() &&
                       write(file.get(), text.data(), text.size()) == std::ssize(text) &&
                       fsync(file.get()) == 0 && rename(draft.c_str(), path_.c_str()) == 0;
  if (!written) {
    const std::string cause = os::system_error_text();
    if (file.is_open()) unlink(draft.c_str());
    throw InputError("--rendezvous: cannot write {}: {}", path_.string(), cause);
  }
  os::remove_if_interrupted(path_.string());
}

MeetingFile::~MeetingFile() {
  unlink(path_.c_str());
  os::remove_if_interrupted("");
}

std::optional<Invitation> read_invitation(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid())
    return std::nullopt;
  std::ifstream file(path);
  return at_place(path.string(), [&] { return parse_invitation(file); });
}

}  // namespace collsim::real
