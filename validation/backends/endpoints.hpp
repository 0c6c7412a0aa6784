// The interface of a back end whose transfers are asynchronous.
#pragma once

#include "algorithms/schedule.hpp"
#include "validation/memory/spans.hpp"

namespace collsim::real {

/// One rank's ends of a schedule's connections. Data moves, and the handler is called, only within
/// `progress`. Each connection's events come in the order of its messages.
class Endpoints {
 public:
  class EventHandler {
   public:
    /// A message has begun to arrive. Returns the memory to receive it into.
    virtual MemorySpans incoming(ConnectionId connection, std::size_t bytes) = 0;
    virtual void received(ConnectionId connection) = 0;
    /// The oldest outgoing message has left, and its memory may be reused.
    virtual void sent(ConnectionId connection) = 0;
    /// A credit has arrived: the receiver has consumed a message, which frees a slot.
    virtual void freed(ConnectionId connection) = 0;

   protected:
    ~EventHandler() = default;
  };

  Endpoints() = default;
  Endpoints(const Endpoints&) = delete;
  Endpoints& operator=(const Endpoints&) = delete;
  virtual ~Endpoints() = default;

  virtual void send(ConnectionId connection, MemorySpans message) = 0;
  /// Returns a credit for a consumed message, no later than when the sender would have to wait.
  virtual void free_slot(ConnectionId connection) = 0;
  /// Advances the transfers, and returns true if any moved. With `may_sleep`, it may first wait
  /// some milliseconds for a peer. Throws PeerLost if a peer has gone.
  virtual bool progress(EventHandler& handler, bool may_sleep) = 0;
  /// True if nothing is waiting to be sent.
  virtual bool flushed() const = 0;
  /// True if nothing remains that must be received before this object is destroyed.
  virtual bool may_close() const { return true; }
};

}  // namespace collsim::real
