// Where the ranks of a job find each other, and what proves that they belong to it.
#pragma once

#include <filesystem>
#include <memory>

#include "base/os/launcher.hpp"
#include "validation/team/socket.hpp"

namespace collsim::real {

struct Meeting {
  os::Launch launch;
  Address own_address;  ///< where this rank listens for data
  /// Rank 0's address is known, or else it writes one, and a token, to a file.
  std::optional<Address> first_rank{};
  std::filesystem::path file{};
  std::string token{};
  /// Rank 0's socket, if it was opened before the ranks started.
  std::shared_ptr<os::Descriptor> listener{};
};

/// `rendezvous` is env://, tcp://HOST:PORT or file://PATH. `listen` names an interface or an
/// address; without it, no rank listens beyond loopback.
Meeting plan_meeting(const os::Launch& launch, const std::optional<std::string>& rendezvous,
                     const std::optional<std::string>& listen,
                     const os::Environment& environment = os::environment_variable);

/// A meeting with a new token at a free port of `address`, for ranks that will be forked.
Meeting open_meeting(int ranks, const Address& address);

std::string random_token();

}  // namespace collsim::real
