// What carries a job's data. See docs/running.md.
#pragma once

#include <memory>
#include <vector>

#include "algorithms/group.hpp"
#include "validation/backends/wires.hpp"
#include "validation/memory/device.hpp"
#include "validation/team/team.hpp"

namespace collsim::real {

/// This process, within its job.
struct Member {
  Team& team;
  Device& device;
  const Group& group;
  Rank rank;  ///< invalid if it is outside the group, and only keeps in step
};

/// The memory that a back end can send from and receive into.
struct Reach {
  bool device_memory = false;  ///< besides the host's
  bool scattered = false;      ///< a message may lie in several pieces
};

struct Transfer {
  ConnectionId connection;
  Rank peer;
  std::span<std::byte> bytes;
};

/// A whole collective, with separate input and output.
struct NativeCall {
  Shape shape;
  Reduction reduction;
  std::uint64_t block_elements;
  std::byte* input;
  std::byte* output;
};

/// Every process of the job makes one, and calls `open`, in the same order. A back end gives wires,
/// or else, if its library cannot be asked what is finished, it exchanges messages in rounds.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// The library and its version.
  virtual std::string description() const = 0;
  virtual Reach reach() const { return {}; }

  /// Null if it works in rounds.
  virtual std::unique_ptr<Wires> open(const Schedule& /*schedule*/) { return nullptr; }
  /// Both ends list a pair's transfers in the same order, and none is empty. With device memory in
  /// reach, it is only queued, on the device's queue 0.
  virtual void exchange(const std::vector<Transfer>& /*sends*/,
                        const std::vector<Transfer>& /*receives*/) {
    throw std::logic_error("this back end has no rounds");
  }
  /// The library's own collective. It too may be only queued.
  virtual void run_native(const NativeCall& /*call*/) {
    throw std::logic_error("this back end's own collectives are schedules");
  }
};

/// An IP number for each path, which reaches the path's far end by that path.
using PathHosts = std::map<Path, std::string>;

/// With `path_hosts`, each connection has a socket of its own that follows its path. Otherwise two
/// ranks share one socket.
std::unique_ptr<Backend> make_tcp_backend(const Member& member, PathHosts path_hosts = {});
// These are defined only where their libraries were found: see make_backend.
std::unique_ptr<Backend> make_mpi_backend(const Member& member);
std::unique_ptr<Backend> make_gloo_backend(const Member& member);
std::unique_ptr<Backend> make_nccl_backend(const Member& member);

}  // namespace collsim::real
