// The tcp back end: opens the sockets between ranks that a schedule needs.
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "validation/backends/backend.hpp"
#include "validation/backends/tcp_endpoints.hpp"
#include "validation/team/listener.hpp"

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
  TcpBackend(const RankContext& context, PathHosts path_hosts)
      : rank_context_(context), path_hosts_(std::move(path_hosts)) {}

  std::string description() const override { return "collsim's TCP"; }
  MemoryAccess memory_access() const override { return {.scatter_gather = true}; }

  std::unique_ptr<Endpoints> open(const Schedule& schedule) override {
    Team& team = rank_context_.team;
    const Address& own = team.own_address();
    os::Descriptor listening_socket = listen_on(follows_paths() ? own.wildcard() : own);
    if (own.is_loopback()) avoid_pacing(listening_socket);
    Listener listener(std::move(listening_socket), team.token());
    const std::vector<std::string> addresses =
        team.allgather(own.with_port(listener.address().port()).text());

    // Where connections share a socket, the sender of the first connects, and its receiver accepts.
    auto endpoints = std::make_unique<TcpEndpoints>();
    std::map<std::string, std::vector<ConnectionId>> expected;
    for (const auto& [key, ids] : group_by_socket(schedule)) {
      const Connection& first = schedule.connections[ids.front()];
      const std::string name = std::to_string(ids.front().value);
      if (first.from == rank_context_.rank) {
        const int peer = rank_context_.group.global(first.to).value;
        endpoints->add(
            {connect_to_peer(peer, Address::parse(addresses.at(peer)), first, name), peer}, ids);
      } else {
        expected[name] = ids;
      }
    }
    while (!expected.empty()) {
      team.heartbeat().throw_if_aborted();
      std::optional<Listener::Client> client = listener.accept_client(Seconds(0.02));
      if (!client) continue;
      const auto entry = expected.extract(client->payload.front());
      if (entry.empty()) continue;
      const Rank peer = schedule.connections[entry.mapped().front()].from;
      endpoints->add({std::move(client->socket), rank_context_.group.global(peer).value},
                     entry.mapped());
      team.heartbeat().beat();
    }
    return endpoints;
  }

 private:
  bool follows_paths() const { return !path_hosts_.empty(); }

  /// Returns this rank's connections, grouped by the socket that will carry them.
  std::map<int, std::vector<ConnectionId>> group_by_socket(const Schedule& schedule) const {
    std::map<int, std::vector<ConnectionId>> sockets;
    for (const ConnectionId id : schedule.connections.ids()) {
      const Connection& connection = schedule.connections[id];
      if (connection.from != rank_context_.rank && connection.to != rank_context_.rank) continue;
      const Rank peer = connection.from == rank_context_.rank ? connection.to : connection.from;
      sockets[follows_paths() ? id.value : peer.value].push_back(id);
    }
    return sockets;
  }

  os::Descriptor connect_to_peer(int peer, Address address, const Connection& connection,
                                 const std::string& name) const {
    const Team& team = rank_context_.team;
    os::Descriptor socket = open_socket(address.family());
    if (follows_paths() || address.is_loopback()) avoid_pacing(socket);
    bool bound = true;
    if (follows_paths()) {
      // Flows share a queue in proportion to their windows. A small window also holds a lane back
      // until its message has nearly left.
      constexpr int window_bytes = 48 * 1024;
      set_option(socket, SOL_SOCKET, SO_SNDBUF, window_bytes * std::min(connection.weight, 64));
      address = Address::resolve(path_hosts_.at(connection.path), address.port());
      bound = bind(socket.get(), team.own_address().raw(), team.own_address().length()) == 0;
    }
    if (!bound || !connect_to(socket, address, team.timeout() / 2) ||
        !send_handshake(socket, team.token(), {name}, team.timeout() / 2)) {
      const std::string cause = os::system_error_text();
      throw PeerLost("cannot reach rank {} at {}: {}", peer, address.text(), cause);
    }
    return socket;
  }

  RankContext rank_context_;
  PathHosts path_hosts_;
};

}  // namespace

std::unique_ptr<Backend> make_tcp_backend(const RankContext& context, PathHosts path_hosts) {
  return std::make_unique<TcpBackend>(context, std::move(path_hosts));
}

}  // namespace collsim::real
