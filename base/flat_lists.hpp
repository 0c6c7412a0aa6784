#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace collsim {

/// Many short lists, end to end in one array.
template <class Value>
class FlatLists {
 public:
  /// Adds to the list that is being made.
  void push(Value value) { values_.push_back(value); }
  /// Ends that list, and returns its number.
  int close() {
    starts_.push_back(static_cast<std::uint32_t>(values_.size()));
    return count() - 1;
  }
  int add(std::span<const Value> list) {
    values_.insert(values_.end(), list.begin(), list.end());
    return close();
  }

  int count() const { return static_cast<int>(starts_.size()) - 1; }
  std::span<const Value> operator[](int list) const {
    return {values_.data() + starts_[list], values_.data() + starts_[list + 1]};
  }
  /// Where a list starts among the values of all.
  std::uint32_t start(int list) const { return starts_[list]; }

 private:
  std::vector<Value> values_;
  std::vector<std::uint32_t> starts_{0};
};

}  // namespace collsim
