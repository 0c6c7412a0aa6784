#include "validation/team/join.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <charconv>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"
#include "validation/team/listener.hpp"
#include "validation/team/rendezvous_file.hpp"

namespace collsim::real {
namespace {

// Rank 0 answers a handshake with `admitted`, and later with `complete`, or `failed` and the cause.
constexpr const char* admitted = "admitted";
constexpr const char* complete = "complete";
constexpr const char* failed = "failed";

std::string describe_missing_ranks(const std::vector<os::Descriptor>& sockets, int rejected,
                                   Seconds timeout) {
  std::vector<std::string> missing;
  for (std::size_t rank = 1; rank < sockets.size(); ++rank) {
    if (!sockets[rank].is_open()) missing.push_back(fmt::format("rank {}", rank));
  }
  return fmt::format("{} did not join within {:g}s{}", listed(missing, 8), timeout.count(),
                     rejected == 0 ? "" : "; callers without the job's token were dropped");
}

/// Stores the client's socket under its rank. If the rank or the job's size is wrong, appends the
/// socket instead, so that the client hears of the failure, and returns the error.
std::string register_rank(Listener::Client client, int size, std::vector<os::Descriptor>& sockets) {
  const std::string& name = client.payload.front();
  int rank = 0;  // stays 0, and so is refused, if `name` is not a number
  std::from_chars(name.data(), name.data() + name.size(), rank);
  std::string error_text;
  if (client.payload.back() != std::to_string(size)) {
    error_text = fmt::format("ranks disagree on their number: rank {} has {}, and rank 0 has {}",
                             name, client.payload.back(), size);
  } else if (rank <= 0 || rank >= size || sockets[rank].is_open()) {
    error_text = fmt::format("two processes are both rank {}", name);
  }
  (error_text.empty() ? sockets[rank] : sockets.emplace_back()) = std::move(client.socket);
  return error_text;
}

os::Descriptor open_rank0_socket(const Rendezvous& rendezvous) {
  if (rendezvous.listening_socket) return std::move(*rendezvous.listening_socket);
  if (!rendezvous.rank0_address) return listen_on(rendezvous.own_address);
  // If the others reach rank 0 by another address than its own, that may be on any interface.
  const bool known = rendezvous.own_address.is_loopback() ||
                     rendezvous.own_address.host() == rendezvous.rank0_address->host();
  return listen_on(known ? *rendezvous.rank0_address : rendezvous.rank0_address->wildcard());
}

ControlSockets accept_ranks(const Rendezvous& rendezvous, Seconds timeout) {
  const int size = rendezvous.launch.size;
  ControlSockets control{std::vector<os::Descriptor>(size),
                         rendezvous.token.empty() ? random_token() : rendezvous.token};
  if (size == 1) return control;
  Listener listener(open_rank0_socket(rendezvous), control.token);
  std::optional<RendezvousFile> file;
  if (!rendezvous.rank0_address)
    file.emplace(rendezvous.file, RendezvousRecord{listener.address(), control.token});

  const auto deadline = deadline_after(timeout);
  std::string error_text;
  for (int joined = 1; joined < size && error_text.empty(); ++joined) {
    if (std::optional<Listener::Client> client = listener.accept_client(deadline - Clock::now())) {
      send_bytes(client->socket, encode_frame({admitted}), timeout);
      error_text = register_rank(*std::move(client), size, control.sockets);
    } else {
      error_text = describe_missing_ranks(control.sockets, listener.rejected(), timeout);
    }
  }
  const std::string answer = encode_frame({error_text.empty() ? complete : failed, error_text});
  for (const os::Descriptor& socket : control.sockets) {
    if (socket.is_open()) send_bytes(socket, answer, timeout);
  }
  if (!error_text.empty()) throw RunError("{}", error_text);
  return control;
}

/// Returns the next frame, or an empty frame if the socket closes or `deadline` passes.
Frame await_frame(const os::Descriptor& socket, Clock::time_point deadline) {
  FrameReader reader(4096);
  while (!reader.broken() && Clock::now() < deadline) {
    if (std::optional<Frame> frame = reader.read(socket)) return *std::move(frame);
    wait_for(socket, POLLIN, deadline - Clock::now());
  }
  return {};
}

/// Makes one attempt to connect to rank 0 and be admitted. On failure, returns a closed socket, and
/// `cause` says why.
os::Descriptor try_to_join(const RendezvousRecord& record, const os::Launch& launch,
                           Clock::time_point deadline, std::string& cause) {
  os::Descriptor socket = open_socket(record.address.family());
  if (!connect_to(socket, record.address, deadline - Clock::now())) {
    const std::string error = os::system_error_text();
    if (cause.empty()) cause = fmt::format("{}: {}", record.address.text(), error);
    return {};
  }
  send_handshake(socket, record.token, {std::to_string(launch.rank), std::to_string(launch.size)},
                 deadline - Clock::now());
  if (await_frame(socket, deadline) == Frame{admitted}) return socket;
  cause = fmt::format(
      "{} did not admit it; check that all ranks have the same token, and that "
      "nothing else uses the port",
      record.address.text());
  return {};
}

ControlSockets join_rank0(const Rendezvous& rendezvous, Seconds timeout) {
  const auto deadline = deadline_after(timeout);
  std::string cause;
  // Rank 0 may start later, and a file may be left from a job that was killed.
  for (std::chrono::milliseconds pause(1); Clock::now() < deadline;
       pause = std::min(2 * pause, std::chrono::milliseconds(200))) {
    const std::optional<RendezvousRecord> record =
        rendezvous.rank0_address ? RendezvousRecord{*rendezvous.rank0_address, rendezvous.token}
                                 : read_rendezvous_file(rendezvous.file);
    os::Descriptor socket =
        record ? try_to_join(*record, rendezvous.launch, deadline, cause) : os::Descriptor();
    if (!record || !socket.is_open()) {
      std::this_thread::sleep_for(pause);
      continue;
    }
    const Frame answer = await_frame(socket, deadline_after(timeout * 1.1));
    if (answer.empty()) throw RunError("rank 0 died or stalled while the ranks were joining");
    if (answer.front() != complete) throw RunError("{}", answer.back());
    ControlSockets control{{}, record->token};
    control.sockets.push_back(std::move(socket));
    return control;
  }
  if (cause.empty()) cause = fmt::format("it has not written {}", rendezvous.file.string());
  throw RunError("rank {} could not join rank 0 within {:g}s: {}{}", rendezvous.launch.rank,
                 timeout.count(), cause,
                 rendezvous.own_address.is_loopback() && !rendezvous.launch.one_host
                     ? ". Across hosts, give --listen"
                     : "");
}

}  // namespace

ControlSockets join_ranks(const Rendezvous& rendezvous, Seconds timeout) {
  raise_open_file_limit();
  return rendezvous.launch.rank == 0 ? accept_ranks(rendezvous, timeout)
                                     : join_rank0(rendezvous, timeout);
}

}  // namespace collsim::real
