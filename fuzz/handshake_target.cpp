// Rank 0 of a job of two, called first by the input and then by a true rank 1. The sockets are
// local ones of this process, which leave no port in TIME_WAIT.
#include <sys/un.h>

#include "fuzz/targets.hpp"
#include "topologies/error.hpp"
#include "validation/team/door.hpp"
#include "validation/team/team.hpp"

namespace collsim::fuzz {
namespace {

using namespace real;

constexpr Seconds patience(60);

Descriptor local_socket() {
  Descriptor opened(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!opened.is_open()) throw RunError("cannot open a socket: {}", system_error_text());
  return opened;
}

/// Says all that it has to say at once, and then only listens.
Descriptor call(const Descriptor& listener, std::string_view bytes) {
  sockaddr_un address{};
  socklen_t length = sizeof address;
  auto* raw = reinterpret_cast<sockaddr*>(&address);
  Descriptor caller = local_socket();
  require(getsockname(listener.get(), raw, &length) == 0 &&
              connect(caller.get(), raw, length) == 0 && send_bytes(caller, bytes, patience) &&
              shutdown(caller.get(), SHUT_WR) == 0,
          "a local socket works");
  return caller;
}

/// Shares offers until the job ends. Returns why the ranks could not join, if they could not.
std::string host(const std::shared_ptr<Descriptor>& listener, const std::string& token) {
  static const Address loopback = Address::loopback();
  try {
    Team team({.launch = {.size = 2, .one_host = true},
               .own_address = loopback,
               .first_rank = loopback,
               .token = token,
               .listener = listener},
              patience);
    try {
      while (true) require(team.share("mine").size() == 2, "each rank has one offer");
    } catch (const RunError& error) {
      team.fail(error);
    }
  } catch (const RunError& error) {
    return error.what();
  }
  return "";
}

void handshake(const std::string& bytes) {
  const std::string token = "sesame";
  const auto listener = std::make_shared<Descriptor>(local_socket());
  const sockaddr any_name{AF_UNIX, {}};
  require(bind(listener->get(), &any_name, sizeof any_name.sa_family) == 0 &&
              listen(listener->get(), 2) == 0,
          "a local socket listens");
  const Descriptor stranger = call(*listener, std::string_view(bytes).substr(0, 65'536));
  const Descriptor rank = call(*listener, encode_frame({"collsim-run 1", token, "1", "2"}));
  const std::string verdict = host(listener, token);
  if (FrameReader(4096).read(stranger)) {
    require(bytes.find(token) != std::string::npos, "only the token gets an answer");
    if (!verdict.empty()) throw InputError("{}", verdict);
    return;
  }
  require(verdict.empty() && FrameReader(4096).read(rank), "a stranger keeps no rank out");
  throw InputError("was dropped");
}

}  // namespace

Target handshake_target() {
  return {"handshake", handshake};
}

}  // namespace collsim::fuzz
