// What the ranks of a job hear from each other. Every socket is this process's own.
#include <poll.h>
#include <sys/un.h>

#include <sstream>
#include <thread>

#include "base/error.hpp"
#include "fuzz/targets.hpp"
#include "validation/team/door.hpp"
#include "validation/team/meeting_file.hpp"
#include "validation/team/team.hpp"

namespace collsim::fuzz {
namespace {

using namespace real;

constexpr Seconds patience(60);
constexpr const char* token = "sesame";
constexpr std::size_t most_bytes = 65'536;  // which a socket takes while nobody reads

os::Descriptor local_socket() {
  os::Descriptor opened(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!opened.is_open()) throw RunError("cannot open a socket: {}", os::system_error_text());
  return opened;
}

/// Says all that it has to say at once, and then only listens.
os::Descriptor call(const os::Descriptor& listener, std::string_view bytes) {
  sockaddr_un address{};
  socklen_t length = sizeof address;
  auto* raw = reinterpret_cast<sockaddr*>(&address);
  os::Descriptor caller = local_socket();
  require(getsockname(listener.get(), raw, &length) == 0 &&
              connect(caller.get(), raw, length) == 0 && send_bytes(caller, bytes, patience) &&
              shutdown(caller.get(), SHUT_WR) == 0,
          "a local socket works");
  return caller;
}

const Address& loopback() {
  static const Address address = Address::loopback();
  return address;
}

/// Shares offers until the job ends. Returns why the ranks could not join, if they could not.
std::string take_part(const Meeting& meeting) {
  try {
    Team team(meeting, patience);
    try {
      while (true) require(team.share("mine").size() == 2, "each rank has one offer");
    } catch (const RunError& error) {
      team.fail(error);
    }
  } catch (const RunError& error) {
    return fmt::format("did not join: {}", error.what());
  }
  return "";
}

/// Rank 0 of a job of two, called first by the input and then by a true rank 1. Local sockets leave
/// no port in TIME_WAIT.
void handshake(const std::string& bytes) {
  const auto listener = std::make_shared<os::Descriptor>(local_socket());
  const sockaddr any_name{AF_UNIX, {}};
  require(bind(listener->get(), &any_name, sizeof any_name.sa_family) == 0 &&
              listen(listener->get(), 2) == 0,
          "a local socket listens");
  const os::Descriptor stranger = call(*listener, std::string_view(bytes).substr(0, most_bytes));
  const os::Descriptor rank = call(*listener, encode_frame({"collsim-run 1", token, "1", "2"}));
  const std::string verdict = take_part({.launch = {.size = 2, .one_host = true},
                                         .own_address = loopback(),
                                         .first_rank = loopback(),
                                         .token = token,
                                         .listener = listener});
  if (FrameReader(4096).read(stranger)) {
    require(bytes.find(token) != std::string::npos, "only the token gets an answer");
    if (!verdict.empty()) throw InputError("{}", verdict);
    return;
  }
  require(verdict.empty() && FrameReader(4096).read(rank), "a stranger keeps no rank out");
  throw InputError("was dropped");
}

/// Whether the rank makes an offer soon. One that has not yet joined never will.
bool offers(FrameReader& reader, const os::Descriptor& rank) {
  while (!reader.broken() && wait_for(rank, POLLIN, Seconds(0.05))) {
    const std::optional<Frame> frame = reader.read(rank);
    if (frame && frame->front() == "offer") return true;
  }
  return false;
}

/// Sends the input, and at each `|` in it waits for the rank's next offer.
void converse(const os::Descriptor& rank, std::string_view bytes) {
  FrameReader reader(most_bytes);
  bool listening = true;
  for (std::size_t bar = bytes.find('|'); listening && bar != std::string_view::npos;
       bar = bytes.find('|')) {
    listening = send_bytes(rank, bytes.substr(0, bar), patience) && offers(reader, rank);
    bytes.remove_prefix(bar + 1);
  }
  send_bytes(rank, bytes, patience);
  shutdown(rank.get(), SHUT_WR);
}

/// Rank 1 of a job of two, which is admitted and then hears the input from rank 0. One that is not
/// admitted calls again until its time is up, and so that answer is not left to the input.
void answer(const std::string& bytes) {
  static const os::Descriptor listener = listen_on(loopback());
  os::Descriptor called;
  const std::jthread first_rank([&] {
    require(wait_for(listener, POLLIN, patience), "the rank calls");
    called =
        os::Descriptor(accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    converse(called, encode_frame({"admitted"}) + bytes.substr(0, most_bytes));
  });
  const std::string verdict = take_part({.launch = {.rank = 1, .size = 2, .one_host = true},
                                         .own_address = loopback(),
                                         .first_rank = Address::of(listener),
                                         .token = token});
  if (!verdict.empty()) throw InputError("{}", verdict);
}

std::string rewritten_invitation(const std::string& text) {
  std::istringstream stream(text);
  const std::optional<Invitation> read = parse_invitation(stream);
  if (!read) throw InputError("is no invitation");
  return invitation_text(*read);
}

/// The file is only read: nothing calls the address in it.
void rendezvous(const std::string& bytes) {
  require_round_trip(rewritten_invitation(bytes), rewritten_invitation);
}

}  // namespace

std::vector<Target> team_targets() {
  return {{"handshake", handshake}, {"answer", answer}, {"rendezvous", rendezvous}};
}

}  // namespace collsim::fuzz
