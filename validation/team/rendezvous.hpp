// Where the ranks of a job find each other, and the token that proves that they belong to it.
#pragma once

#include <filesystem>
#include <memory>

#include "base/os/launcher.hpp"
#include "validation/team/socket.hpp"

namespace collsim::real {

struct Rendezvous {
  os::Launch launch;
  Address own_address;  ///< where this rank listens for data
  /// If this is empty, rank 0 writes its address and a token to `file`.
  std::optional<Address> rank0_address{};
  std::filesystem::path file{};
  std::string token{};
  /// Rank 0's socket, if it was opened before the ranks started.
  std::shared_ptr<os::Descriptor> listening_socket{};
};

/// Chooses the rendezvous of a rank that a launcher started. Opens no socket. `url` is env://,
/// tcp://HOST:PORT or file://PATH. `listen` names an interface or an address; without it, no rank
/// listens beyond loopback.
Rendezvous plan_rendezvous(const os::Launch& launch, const std::optional<std::string>& url,
                           const std::optional<std::string>& listen,
                           const os::Environment& environment = os::environment_variable);

/// Listens on a free port of `address`, and makes a new token, for ranks that will be forked.
Rendezvous open_rendezvous(int ranks, const Address& address);

/// Returns 128 random bits in hexadecimal.
std::string random_token();

}  // namespace collsim::real
