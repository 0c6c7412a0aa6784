#include "validation/team/join.hpp"

#include <poll.h>

#include <charconv>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"
#include "validation/team/door.hpp"
#include "validation/team/meeting_file.hpp"

namespace collsim::real {
namespace {

// Rank 0 answers a knock with `admitted`, and later with `complete` or `failed` and the cause.
constexpr const char* admitted = "admitted";
constexpr const char* complete = "complete";
constexpr const char* failed = "failed";

std::string about_missing(const std::vector<os::Descriptor>& sockets, int strangers,
                          Seconds patience) {
  std::vector<std::string> missing;
  for (std::size_t rank = 1; rank < sockets.size(); ++rank) {
    if (!sockets[rank].is_open()) missing.push_back(fmt::format("rank {}", rank));
  }
  return fmt::format("{} did not join within {:g}s{}", listed(missing, 8), patience.count(),
                     strangers == 0 ? "" : "; callers without the job's token were dropped");
}

/// Adds the caller's socket, at the end if it has no right to a place. Returns why not, if so.
std::string seat(Door::Caller caller, int size, std::vector<os::Descriptor>& sockets) {
  const std::string& name = caller.purpose.front();
  int rank = 0;  // which is refused
  std::from_chars(name.data(), name.data() + name.size(), rank);
  std::string fault;
  if (caller.purpose.back() != std::to_string(size)) {
    fault = fmt::format("ranks disagree on their number: rank {} has {}, and rank 0 has {}", name,
                        caller.purpose.back(), size);
  } else if (rank <= 0 || rank >= size || sockets[rank].is_open()) {
    fault = fmt::format("two processes are both rank {}", name);
  }
  (fault.empty() ? sockets[rank] : sockets.emplace_back()) = std::move(caller.socket);
  return fault;
}

os::Descriptor open_listener(const Meeting& meeting) {
  if (meeting.listener) return std::move(*meeting.listener);
  if (!meeting.first_rank) return listen_on(meeting.own_address);
  // Where the others know rank 0 by another address, that may belong to any of its interfaces.
  const bool known =
      meeting.own_address.is_loopback() || meeting.own_address.host() == meeting.first_rank->host();
  return listen_on(known ? *meeting.first_rank : meeting.first_rank->wildcard());
}

Star host(const Meeting& meeting, Seconds patience) {
  const int size = meeting.launch.size;
  Star star{std::vector<os::Descriptor>(size),
            meeting.token.empty() ? random_token() : meeting.token};
  if (size == 1) return star;
  Door door(open_listener(meeting), star.token);
  std::optional<MeetingFile> file;
  if (!meeting.first_rank) file.emplace(meeting.file, Invitation{door.address(), star.token});

  const auto deadline = deadline_after(patience);
  std::string fault;
  for (int joined = 1; joined < size && fault.empty(); ++joined) {
    if (std::optional<Door::Caller> caller = door.admit(deadline - Clock::now())) {
      send_bytes(caller->socket, encode_frame({admitted}), patience);
      fault = seat(*std::move(caller), size, star.sockets);
    } else {
      fault = about_missing(star.sockets, door.strangers(), patience);
    }
  }
  const std::string answer = encode_frame({fault.empty() ? complete : failed, fault});
  for (const os::Descriptor& socket : star.sockets) {
    if (socket.is_open()) send_bytes(socket, answer, patience);
  }
  if (!fault.empty()) throw RunError("{}", fault);
  return star;
}

/// Empty if the socket closes or the time is up.
Frame await_frame(const os::Descriptor& socket, Clock::time_point deadline) {
  FrameReader reader(4096);
  while (!reader.broken() && Clock::now() < deadline) {
    if (std::optional<Frame> frame = reader.read(socket)) return *std::move(frame);
    wait_for(socket, POLLIN, deadline - Clock::now());
  }
  return {};
}

/// One try at being admitted. If it fails, `cause` says why.
os::Descriptor call(const Invitation& invitation, const os::Launch& launch,
                    Clock::time_point deadline, std::string& cause) {
  os::Descriptor socket = open_socket(invitation.address.family());
  if (!connect_to(socket, invitation.address, deadline - Clock::now())) {
    const std::string error = os::system_error_text();
    if (cause.empty()) cause = fmt::format("{}: {}", invitation.address.text(), error);
    return {};
  }
  knock(socket, invitation.token, {std::to_string(launch.rank), std::to_string(launch.size)},
        deadline - Clock::now());
  if (await_frame(socket, deadline) == Frame{admitted}) return socket;
  cause = fmt::format(
      "{} did not admit it; check that all ranks have the same token, and that "
      "nothing else uses the port",
      invitation.address.text());
  return {};
}

Star visit(const Meeting& meeting, Seconds patience) {
  const auto deadline = deadline_after(patience);
  std::string cause;
  // Rank 0 may start later, and a file may be left from a job that was killed.
  for (std::chrono::milliseconds pause(1); Clock::now() < deadline;
       pause = std::min(2 * pause, std::chrono::milliseconds(200))) {
    const std::optional<Invitation> invitation =
        meeting.first_rank ? Invitation{*meeting.first_rank, meeting.token}
                           : read_invitation(meeting.file);
    os::Descriptor socket =
        invitation ? call(*invitation, meeting.launch, deadline, cause) : os::Descriptor();
    if (!invitation || !socket.is_open()) {
      std::this_thread::sleep_for(pause);
      continue;
    }
    const Frame answer = await_frame(socket, deadline_after(patience * 1.1));
    if (answer.empty()) throw RunError("rank 0 died or stalled while the ranks were joining");
    if (answer.front() != complete) throw RunError("{}", answer.back());
    Star star{{}, invitation->token};
    star.sockets.push_back(std::move(socket));
    return star;
  }
  if (cause.empty()) cause = fmt::format("it has not written {}", meeting.file.string());
  throw RunError("rank {} could not join rank 0 within {:g}s: {}{}", meeting.launch.rank,
                 patience.count(), cause,
                 meeting.own_address.is_loopback() && !meeting.launch.one_host
                     ? ". Across hosts, give --listen"
                     : "");
}

}  // namespace

Star join(const Meeting& meeting, Seconds patience) {
  allow_many_descriptors();
  return meeting.launch.rank == 0 ? host(meeting, patience) : visit(meeting, patience);
}

}  // namespace collsim::real
