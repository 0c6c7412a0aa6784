#pragma once

#include <deque>

#include "validation/team/frames.hpp"

namespace collsim::real {

inline constexpr std::size_t most_token_bytes = 256;

/// The first thing that a rank sends on a socket: the job's token, then what it has come for.
bool knock(const os::Descriptor& socket, const std::string& token, const Frame& purpose,
           Seconds patience);

/// A listening socket that drops every caller who does not knock with the job's token. A caller
/// who says nothing holds nobody up.
class Door {
 public:
  struct Caller {
    os::Descriptor socket;
    Frame purpose;
  };

  Door(os::Descriptor listener, std::string token);

  Address address() const { return Address::of(listener_); }
  /// Empty if nobody with the token comes in time.
  std::optional<Caller> admit(Seconds patience);
  /// How many callers were dropped.
  int strangers() const { return strangers_; }

 private:
  struct Waiting {
    os::Descriptor socket;
    FrameReader reader;
  };

  std::optional<Caller> hear_waiting();
  bool accept_one();

  os::Descriptor listener_;
  std::string token_;
  std::deque<Waiting> waiting_;
  int strangers_ = 0;
};

}  // namespace collsim::real
