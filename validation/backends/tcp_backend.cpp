#include <netinet/in.h>
#include <netinet/tcp.h>

#include "validation/backends/backend.hpp"
#include "validation/backends/tcp_wires.hpp"
#include "validation/team/door.hpp"

namespace collsim::real {
namespace {

/// BBR, the default on some systems, paces its packets and probes for a rate. Where links are
/// shaped or there is no link at all, that only costs time.
void avoid_pacing(const os::Descriptor& socket) {
  for (const std::string_view name : {"cubic", "reno"}) {
    if (setsockopt(socket.get(), IPPROTO_TCP, TCP_CONGESTION, name.data(), name.size()) == 0)
      return;
  }
}

class TcpBackend : public Backend {
 public:
  TcpBackend(const Member& member, PathHosts path_hosts)
      : member_(member), path_hosts_(std::move(path_hosts)) {}

  std::string description() const override { return "collsim's TCP"; }
  Reach reach() const override { return {.scattered = true}; }

  std::unique_ptr<Wires> open(const Schedule& schedule) override {
    Team& team = member_.team;
    const Address& own = team.own_address();
    os::Descriptor listener = listen_on(follows_paths() ? own.wildcard() : own);
    if (own.is_loopback()) avoid_pacing(listener);
    Door door(std::move(listener), team.token());
    const std::vector<std::string> addresses =
        team.share(own.with_port(door.address().port()).text());

    // Of the connections that share a socket, the sender of the first makes the call.
    auto wires = std::make_unique<TcpWires>();
    std::map<std::string, std::vector<ConnectionId>> expected;
    for (const auto& [key, ids] : share_sockets(schedule)) {
      const Connection& first = schedule.connections[ids.front()];
      const std::string name = std::to_string(ids.front().value);
      if (first.from == member_.rank) {
        const int peer = member_.group.global(first.to).value;
        wires->add({call(peer, Address::parse(addresses.at(peer)), first, name), peer}, ids);
      } else {
        expected[name] = ids;
      }
    }
    while (!expected.empty()) {
      team.pulse().check();
      std::optional<Door::Caller> caller = door.admit(Seconds(0.02));
      if (!caller) continue;
      const auto entry = expected.extract(caller->purpose.front());
      if (entry.empty()) continue;
      const Rank peer = schedule.connections[entry.mapped().front()].from;
      wires->add({std::move(caller->socket), member_.group.global(peer).value}, entry.mapped());
      team.pulse().beat();
    }
    return wires;
  }

 private:
  bool follows_paths() const { return !path_hosts_.empty(); }

  std::map<int, std::vector<ConnectionId>> share_sockets(const Schedule& schedule) const {
    std::map<int, std::vector<ConnectionId>> sockets;
    for (const ConnectionId id : schedule.connections.ids()) {
      const Connection& connection = schedule.connections[id];
      if (connection.from != member_.rank && connection.to != member_.rank) continue;
      const Rank peer = connection.from == member_.rank ? connection.to : connection.from;
      sockets[follows_paths() ? id.value : peer.value].push_back(id);
    }
    return sockets;
  }

  os::Descriptor call(int peer, Address address, const Connection& connection,
                      const std::string& name) const {
    const Team& team = member_.team;
    os::Descriptor socket = open_socket(address.family());
    if (follows_paths() || address.is_loopback()) avoid_pacing(socket);
    bool bound = true;
    if (follows_paths()) {
      // Flows in one queue share it as their windows do, and a small one lets a lane go on only
      // when its message has nearly left.
      constexpr int window_bytes = 48 * 1024;
      set_option(socket, SOL_SOCKET, SO_SNDBUF, window_bytes * std::min(connection.weight, 64));
      address = Address::resolve(path_hosts_.at(connection.path), address.port());
      bound = bind(socket.get(), team.own_address().raw(), team.own_address().length()) == 0;
    }
    if (!bound || !connect_to(socket, address, team.timeout() / 2) ||
        !knock(socket, team.token(), {name}, team.timeout() / 2)) {
      const std::string cause = os::system_error_text();
      throw PeerLost("cannot reach rank {} at {}: {}", peer, address.text(), cause);
    }
    return socket;
  }

  Member member_;
  PathHosts path_hosts_;
};

}  // namespace

std::unique_ptr<Backend> make_tcp_backend(const Member& member, PathHosts path_hosts) {
  return std::make_unique<TcpBackend>(member, std::move(path_hosts));
}

}  // namespace collsim::real
