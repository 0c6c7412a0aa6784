// The pending timers of a simulation.
#pragma once

#include <bit>
#include <deque>
#include <vector>

#include "base/hashing.hpp"
#include "base/numbering.hpp"
#include "sim/network/event_heap.hpp"
#include "sim/network/flow_network.hpp"

namespace collsim::network {

/// Timers of one delay end in the order in which they began, and a simulation has few delays. So
/// each delay has a queue, and only the heads of the queues need sorting.
class Timers {
 public:
  void start(double now, double delay, FlowNetwork::Token token) {
    const int number = delays_.number(delay);
    if (number == std::ssize(queues_)) queues_.emplace_back();
    if (queues_[number].empty()) heads_.set(number, now + delay);
    queues_[number].push_back({now + delay, token});
  }

  /// Infinite if there is no timer.
  double next_time() const { return heads_.next_time(); }

  /// Removes the timers that end by `time`, and appends their tokens to `due`.
  void take(double time, std::vector<FlowNetwork::Token>& due) {
    while (heads_.next_time() <= time) {
      const int number = heads_.next();
      std::deque<Timer>& queue = queues_[number];
      for (; !queue.empty() && queue.front().time <= time; queue.pop_front())
        due.push_back(queue.front().token);
      if (queue.empty()) {
        heads_.pop();
      } else {
        heads_.set(number, queue.front().time);
      }
    }
  }

 private:
  struct Timer {
    double time;
    FlowNetwork::Token token;
  };
  struct Hash {
    std::uint64_t operator()(double delay) const {
      return mix(0, std::bit_cast<std::uint64_t>(delay));
    }
  };

  Numbering<double, Hash> delays_;
  std::vector<std::deque<Timer>> queues_;
  EventHeap heads_;
};

}  // namespace collsim::network
