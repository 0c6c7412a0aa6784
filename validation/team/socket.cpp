#include "validation/team/socket.hpp"

#include <fmt/format.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>

#include <array>
#include <cmath>
#include <cstring>
#include <memory>

#include "base/error.hpp"

namespace collsim::real {
namespace {

std::pair<std::string, int> host_and_port(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string::npos || colon == 0 || text.find('\0') != std::string::npos)
    throw InputError("\"{}\" is not HOST:PORT; write 127.0.0.1:29500, for example", text);
  std::string host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return {host,
          at_place("the port", [&] { return parse_integer(text.substr(colon + 1), 1, 65'535); })};
}

}  // namespace

Address Address::from(const sockaddr& raw) {
  Address address;
  address.storage_.ss_family = raw.sa_family;
  std::memcpy(&address.storage_, &raw, address.length());
  return address;
}

Address Address::look_up(const std::string& host, int port, int flags) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_NUMERICSERV | flags;
  addrinfo* list = nullptr;
  const int status = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &list);
  if (status != 0) throw InputError("cannot find the host \"{}\": {}", host, gai_strerror(status));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(list, freeaddrinfo);
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
    if (entry->ai_family == AF_INET) return from(*entry->ai_addr);
  }
  return from(*owner->ai_addr);
}

Address Address::resolve(const std::string& host, int port) {
  return look_up(host, port, 0);
}

Address Address::parse(const std::string& text) {
  const auto [host, port] = host_and_port(text);
  return resolve(host, port);
}

Address Address::parse_numeric(const std::string& text) {
  const auto [host, port] = host_and_port(text);
  return look_up(host, port, AI_NUMERICHOST);
}

std::optional<Address> Address::of_interface(const std::string& name) {
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0) return std::nullopt;
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(list, freeifaddrs);
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
      if (entry->ifa_name == name && entry->ifa_addr != nullptr &&
          std::cmp_equal(entry->ifa_addr->sa_family, family))
        return from(*entry->ifa_addr);
    }
  }
  return std::nullopt;
}

Address Address::of(const os::Descriptor& socket) {
  Address address;
  socklen_t length = sizeof address.storage_;
  if (getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address.storage_), &length) != 0)
    throw RunError("cannot read a socket's address: {}", os::system_error_text());
  return address;
}

socklen_t Address::length() const {
  return family() == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
}

std::string Address::host() const {
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(raw(), length(), text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

int Address::port() const {
  return ntohs(family() == AF_INET ? reinterpret_cast<const sockaddr_in*>(raw())->sin_port
                                   : reinterpret_cast<const sockaddr_in6*>(raw())->sin6_port);
}

std::string Address::text() const {
  return family() == AF_INET ? fmt::format("{}:{}", host(), port())
                             : fmt::format("[{}]:{}", host(), port());
}

bool Address::is_loopback() const {
  return host().starts_with("127.") || host() == "::1";
}

void set_option(const os::Descriptor& socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

os::Descriptor open_socket(int family) {
  os::Descriptor result(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!result.is_open()) throw RunError("cannot open a socket: {}", os::system_error_text());
  set_option(result, IPPROTO_TCP, TCP_NODELAY, 1);  // accepted sockets inherit it
  return result;
}

os::Descriptor listen_on(const Address& address) {
  os::Descriptor result = open_socket(address.family());
  set_option(result, SOL_SOCKET, SO_REUSEADDR, 1);
  if (bind(result.get(), address.raw(), address.length()) != 0 ||
      listen(result.get(), SOMAXCONN) != 0) {
    const std::string cause = os::system_error_text();
    throw RunError("cannot listen on {}: {}", address.text(), cause);
  }
  return result;
}

bool wait_for(const os::Descriptor& socket, short events, Seconds timeout) {
  pollfd watched{socket.get(), events, 0};
  return poll(&watched, 1, static_cast<int>(std::ceil(std::max(timeout.count(), 0.0) * 1000))) > 0;
}

bool connect_to(const os::Descriptor& socket, const Address& address, Seconds timeout) {
  if (connect(socket.get(), address.raw(), address.length()) == 0) return true;
  if (errno != EINPROGRESS) return false;
  int error = ETIMEDOUT;
  socklen_t length = sizeof error;
  if (wait_for(socket, POLLOUT, timeout))
    getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &length);
  errno = error;
  return error == 0;
}

void raise_open_file_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace collsim::real
