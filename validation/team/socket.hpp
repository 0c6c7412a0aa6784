// TCP addresses and sockets. Every socket is non-blocking.
#pragma once

#include <sys/socket.h>

#include <chrono>
#include <optional>
#include <string>

#include "base/os/descriptor.hpp"
#include "base/units.hpp"

namespace collsim::real {

using Clock = std::chrono::steady_clock;

inline Clock::time_point deadline_after(Seconds time) {
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(time);
}

class Address {
 public:
  /// `host` is a name or an IP address; IPv4 is preferred. Throws an InputError if it is unknown.
  static Address resolve(const std::string& host, int port = 0);
  /// Parses HOST:PORT. An IPv6 address is in brackets.
  static Address parse(const std::string& text);
  /// Like `parse`, but HOST must be an IP address, so that no name server is asked.
  static Address parse_numeric(const std::string& text);
  static std::optional<Address> of_interface(const std::string& name);
  static Address of(const os::Descriptor& socket);
  static Address loopback() { return resolve("127.0.0.1"); }

  std::string host() const;
  int port() const;
  /// Returns HOST:PORT, as `parse` reads it.
  std::string text() const;
  Address with_port(int port) const { return resolve(host(), port); }
  /// Returns the address of the same port on every interface.
  Address wildcard() const { return resolve(family() == AF_INET ? "0.0.0.0" : "::", port()); }
  bool is_loopback() const;

  int family() const { return storage_.ss_family; }
  const sockaddr* raw() const { return reinterpret_cast<const sockaddr*>(&storage_); }
  socklen_t length() const;

 private:
  static Address from(const sockaddr& raw);
  /// `flags` are getaddrinfo's.
  static Address look_up(const std::string& host, int port, int flags);

  sockaddr_storage storage_{};
};

os::Descriptor open_socket(int family);
/// Throws a RunError if the address is taken, or is not this host's.
os::Descriptor listen_on(const Address& address);
/// Returns false, with the cause in errno, if the connection is refused or `timeout` passes.
bool connect_to(const os::Descriptor& socket, const Address& address, Seconds timeout);
void set_option(const os::Descriptor& socket, int level, int name, int value);
/// Returns true if one of poll's `events` occurs within `timeout`.
bool wait_for(const os::Descriptor& socket, short events, Seconds timeout);
/// Raises the soft limit on open files to the hard limit: a rank may have a socket to each peer.
void raise_open_file_limit();

}  // namespace collsim::real
