// Linux user and network namespaces, in which emulation builds its network without being root.
#pragma once

#include <string>

#include "base/os/descriptor.hpp"

namespace collsim::real {

/// Moves this process, for good, into a new user namespace in which it may build networks, and into
/// an empty network namespace. The process must have one thread. Throws a RunError if the system
/// forbids this.
void leave_the_host_network();

/// A network namespace. It has no name, and vanishes with the last process that holds it.
class NetworkNamespace {
 public:
  static NetworkNamespace current();
  /// Creates a namespace that forwards packets from any source, and moves this thread into it.
  static NetworkNamespace create();

  void enter() const;
  /// Returns a path by which `ip` can name the namespace.
  std::string path() const;
  /// Enters the namespace, and runs `program` (`ip` or `tc`) on `commands`, one to a line.
  void configure(const std::string& program, const std::string& commands) const;

 private:
  explicit NetworkNamespace(os::Descriptor handle) : handle_(std::move(handle)) {}

  os::Descriptor handle_;
};

}  // namespace collsim::real
