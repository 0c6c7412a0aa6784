#pragma once

#include "algorithms/schedule.hpp"
#include "validation/memory/spans.hpp"

namespace collsim::real {

/// One rank's ends of a schedule's connections. It does nothing, and calls no listener, except
/// within `progress`. Each connection's events come in the order of its messages.
class Wires {
 public:
  class Listener {
   public:
    /// A message has begun to come. Returns where it goes.
    virtual MemorySpans incoming(ConnectionId connection, std::size_t bytes) = 0;
    virtual void received(ConnectionId connection) = 0;
    /// A message's memory is no longer needed.
    virtual void sent(ConnectionId connection) = 0;
    /// The receiver has used up a message.
    virtual void freed(ConnectionId connection) = 0;

   protected:
    ~Listener() = default;
  };

  Wires() = default;
  Wires(const Wires&) = delete;
  Wires& operator=(const Wires&) = delete;
  virtual ~Wires() = default;

  virtual void send(ConnectionId connection, MemorySpans message) = 0;
  /// Tells the sender of a used message, at the latest when it would otherwise have to wait.
  virtual void free_slot(ConnectionId connection) = 0;
  /// Moves what it can, and returns whether that was anything. With `may_sleep`, it may first wait
  /// some milliseconds for a peer. A PeerLost if one has gone.
  virtual bool progress(Listener& listener, bool may_sleep) = 0;
  /// Nothing is waiting to be sent.
  virtual bool flushed() const = 0;
  /// Nothing more is due that must be taken before the wires are destroyed.
  virtual bool may_close() const { return true; }
};

}  // namespace collsim::real
