// A compact list of lists, laid out as in a compressed sparse row (CSR) matrix.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace collsim {

/// Stores many short lists end to end in one array.
template <class Value>
class FlatLists {
 public:
  /// Appends a value to the open list.
  void push(Value value) { values_.push_back(value); }
  /// Closes the open list, and returns its index.
  int close() {
    starts_.push_back(static_cast<std::uint32_t>(values_.size()));
    return count() - 1;
  }
  /// Appends and closes a whole list, and returns its index.
  int add(std::span<const Value> list) {
    values_.insert(values_.end(), list.begin(), list.end());
    return close();
  }

  int count() const { return static_cast<int>(starts_.size()) - 1; }
  std::span<const Value> operator[](int list) const {
    return {values_.data() + starts_[list], values_.data() + starts_[list + 1]};
  }
  /// Returns the offset of a list's first value in the shared array.
  std::uint32_t start(int list) const { return starts_[list]; }

 private:
  std::vector<Value> values_;
  std::vector<std::uint32_t> starts_{0};
};

}  // namespace collsim
