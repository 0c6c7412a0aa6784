// Fuzz targets for what ranks receive from each other. Every socket is this process's own.
#include <fmt/format.h>
#include <poll.h>
#include <sys/un.h>

#include <sstream>
#include <thread>

#include "base/error.hpp"
#include "fuzz/targets.hpp"
#include "validation/team/listener.hpp"
#include "validation/team/rendezvous_file.hpp"
#include "validation/team/team.hpp"

namespace collsim::fuzz {
namespace {

using namespace real;

constexpr Seconds timeout(60);
constexpr const char* token = "sesame";
constexpr std::size_t max_bytes = 65'536;  // what a socket buffers while nobody reads

os::Descriptor local_socket() {
  os::Descriptor opened(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!opened.is_open()) throw RunError("cannot open a socket: {}", os::system_error_text());
  return opened;
}

/// Connects to `listener`, sends all of `bytes`, and closes the sending side.
os::Descriptor connect_and_send(const os::Descriptor& listener, std::string_view bytes) {
  sockaddr_un address{};
  socklen_t length = sizeof address;
  auto* raw = reinterpret_cast<sockaddr*>(&address);
  os::Descriptor client = local_socket();
  require(getsockname(listener.get(), raw, &length) == 0 &&
              connect(client.get(), raw, length) == 0 && send_bytes(client, bytes, timeout) &&
              shutdown(client.get(), SHUT_WR) == 0,
          "a local socket works");
  return client;
}

const Address& loopback() {
  static const Address address = Address::loopback();
  return address;
}

/// Runs allgathers until the job ends. Returns why the ranks could not join, if they could not.
std::string run_team(const Rendezvous& rendezvous) {
  try {
    Team team(rendezvous, timeout);
    try {
      while (true) require(team.allgather("mine").size() == 2, "each rank has one offer");
    } catch (const RunError& error) {
      team.fail(error);
    }
  } catch (const RunError& error) {
    return fmt::format("did not join: {}", error.what());
  }
  return "";
}

/// Runs rank 0 of a job of two. One client sends it the input, and then a true rank 1 connects.
/// Unix sockets leave no port in TIME_WAIT.
void handshake(const std::string& bytes) {
  const auto listener = std::make_shared<os::Descriptor>(local_socket());
  const sockaddr any_name{AF_UNIX, {}};
  require(bind(listener->get(), &any_name, sizeof any_name.sa_family) == 0 &&
              listen(listener->get(), 2) == 0,
          "a local socket listens");
  const os::Descriptor fuzzed_client =
      connect_and_send(*listener, std::string_view(bytes).substr(0, max_bytes));
  const os::Descriptor rank =
      connect_and_send(*listener, encode_frame({"collsim-run 1", token, "1", "2"}));
  const std::string reason = run_team({.launch = {.size = 2, .one_host = true},
                                       .own_address = loopback(),
                                       .rank0_address = loopback(),
                                       .token = token,
                                       .listening_socket = listener});
  if (FrameReader(4096).read(fuzzed_client)) {
    require(bytes.find(token) != std::string::npos, "only the token gets an answer");
    if (!reason.empty()) throw InputError("{}", reason);
    return;
  }
  require(reason.empty() && FrameReader(4096).read(rank), "a stranger keeps no rank out");
  throw InputError("was dropped");
}

/// True if the rank soon contributes to an allgather. A rank that has not joined never will.
bool contributes(FrameReader& reader, const os::Descriptor& rank) {
  while (!reader.broken() && wait_for(rank, POLLIN, Seconds(0.05))) {
    const std::optional<Frame> frame = reader.read(rank);
    if (frame && frame->front() == "offer") return true;
  }
  return false;
}

/// Sends the input, and at each `|` in it waits for the rank's next contribution.
void send_in_turns(const os::Descriptor& rank, std::string_view bytes) {
  FrameReader reader(max_bytes);
  bool listening = true;
  for (std::size_t bar = bytes.find('|'); listening && bar != std::string_view::npos;
       bar = bytes.find('|')) {
    listening = send_bytes(rank, bytes.substr(0, bar), timeout) && contributes(reader, rank);
    bytes.remove_prefix(bar + 1);
  }
  send_bytes(rank, bytes, timeout);
  shutdown(rank.get(), SHUT_WR);
}

/// Runs rank 1 of a job of two, which is admitted and then receives the input from rank 0. The
/// admission is not left to the input, because a rank that is refused retries until its timeout.
void answer(const std::string& bytes) {
  static const os::Descriptor listener = listen_on(loopback());
  os::Descriptor accepted;
  const std::jthread rank0([&] {
    require(wait_for(listener, POLLIN, timeout), "the rank calls");
    accepted =
        os::Descriptor(accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    send_in_turns(accepted, encode_frame({"admitted"}) + bytes.substr(0, max_bytes));
  });
  const std::string reason = run_team({.launch = {.rank = 1, .size = 2, .one_host = true},
                                       .own_address = loopback(),
                                       .rank0_address = Address::of(listener),
                                       .token = token});
  if (!reason.empty()) throw InputError("{}", reason);
}

std::string rewritten_record(const std::string& text) {
  std::istringstream stream(text);
  const std::optional<RendezvousRecord> read = parse_rendezvous_record(stream);
  if (!read) throw InputError("is no invitation");
  return rendezvous_record_text(*read);
}

/// Parses a rendezvous file. Nothing connects to the address in it.
void rendezvous_file(const std::string& bytes) {
  require_round_trip(rewritten_record(bytes), rewritten_record);
}

}  // namespace

std::vector<Target> team_targets() {
  return {{"handshake", handshake}, {"answer", answer}, {"rendezvous", rendezvous_file}};
}

}  // namespace collsim::fuzz
