#pragma once

#include <limits>
#include <vector>

namespace collsim::network {

inline constexpr double never = std::numeric_limits<double>::infinity();

/// Numbered things with a date each, which may change. Boost's mutable heaps would allocate a node
/// for every flow.
class DateHeap {
 public:
  double next_date() const { return heap_.empty() ? never : heap_.front().date; }
  int next() const { return heap_.front().thing; }

  /// Adds the thing, or moves it.
  void set(int thing, double date) {
    if (thing >= std::ssize(places_)) places_.resize(thing + 1, absent);
    if (places_[thing] == absent) {
      places_[thing] = static_cast<int>(heap_.size());
      heap_.emplace_back();
    }
    settle(places_[thing], {date, thing});
  }

  void pop() {
    places_[next()] = absent;
    const Entry last = heap_.back();
    heap_.pop_back();
    if (!heap_.empty()) settle(0, last);
  }

 private:
  struct Entry {
    double date = 0;
    int thing = 0;
  };
  static constexpr int absent = -1;

  void put(int place, Entry entry) {
    heap_[place] = entry;
    places_[entry.thing] = place;
  }

  /// Moves the hole at `place` to where `entry` belongs, and fills it.
  void settle(int place, Entry entry) {
    for (; place > 0 && entry.date < heap_[(place - 1) / 2].date; place = (place - 1) / 2)
      put(place, heap_[(place - 1) / 2]);
    const auto size = static_cast<int>(heap_.size());
    for (int child = (2 * place) + 1; child < size; child = (2 * place) + 1) {
      if (child + 1 < size && heap_[child + 1].date < heap_[child].date) ++child;
      if (heap_[child].date >= entry.date) break;
      put(place, heap_[child]);
      place = child;
    }
    put(place, entry);
  }

  std::vector<Entry> heap_;
  std::vector<int> places_;
};

}  // namespace collsim::network
