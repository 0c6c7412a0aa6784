// The queue of pending events.
#pragma once

#include <limits>
#include <vector>

namespace collsim::network {

inline constexpr double never = std::numeric_limits<double>::infinity();

/// A min-heap of event ids by time, in which an event's time can change. Boost's mutable heaps
/// would allocate a node for every flow.
class EventHeap {
 public:
  double next_time() const { return heap_.empty() ? never : heap_.front().time; }
  int next() const { return heap_.front().id; }

  /// Adds event `id`, or changes its time.
  void set(int id, double time) {
    if (id >= std::ssize(positions_)) positions_.resize(id + 1, absent);
    if (positions_[id] == absent) {
      positions_[id] = static_cast<int>(heap_.size());
      heap_.emplace_back();
    }
    sift(positions_[id], {time, id});
  }

  void pop() {
    positions_[next()] = absent;
    const Entry last = heap_.back();
    heap_.pop_back();
    if (!heap_.empty()) sift(0, last);
  }

 private:
  struct Entry {
    double time = 0;
    int id = 0;
  };
  static constexpr int absent = -1;

  void put(int position, Entry entry) {
    heap_[position] = entry;
    positions_[entry.id] = position;
  }

  /// Moves the hole at `position` to where `entry` belongs, and fills it.
  void sift(int position, Entry entry) {
    for (; position > 0 && entry.time < heap_[(position - 1) / 2].time;
         position = (position - 1) / 2)
      put(position, heap_[(position - 1) / 2]);
    const auto size = static_cast<int>(heap_.size());
    for (int child = (2 * position) + 1; child < size; child = (2 * position) + 1) {
      if (child + 1 < size && heap_[child + 1].time < heap_[child].time) ++child;
      if (heap_[child].time >= entry.time) break;
      put(position, heap_[child]);
      position = child;
    }
    put(position, entry);
  }

  std::vector<Entry> heap_;
  std::vector<int> positions_;
};

}  // namespace collsim::network
