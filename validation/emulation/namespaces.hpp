#pragma once

#include <string>

#include "base/os/descriptor.hpp"

namespace collsim::real {

/// Moves this process, for good, into a new user namespace in which it may build networks, and
/// into an empty network. It must have one thread. A RunError if the system forbids that.
void leave_the_host_network();

/// A network namespace. It has no name, and vanishes with the last process that holds it.
class NetworkNamespace {
 public:
  static NetworkNamespace current();
  /// A new one, which this thread enters. It forwards packets from any source.
  static NetworkNamespace create();

  void enter() const;
  /// How `ip` can name it.
  std::string path() const;
  /// Enters it, and gives `ip` or `tc` the commands, one to a line.
  void configure(const std::string& program, const std::string& commands) const;

 private:
  explicit NetworkNamespace(os::Descriptor handle) : handle_(std::move(handle)) {}

  os::Descriptor handle_;
};

}  // namespace collsim::real
